# A user's project, which knows only the installed package.
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(MPI REQUIRED)
find_package(ESSLA 0.1 REQUIRED COMPONENTS core petsc)

add_executable(core core.c)
target_link_libraries(core ESSLA::core)
add_executable(application application.c)
target_link_libraries(application ESSLA::petsc MPI::MPI_C)
