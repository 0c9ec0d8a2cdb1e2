// A beam of 8 x 1 x 1 metres. To mesh it: gmsh -3 -format msh2 beam.geo
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 8, 1, 1};
Physical Volume(1) = {1};
MeshSize{:} = 0.6;
