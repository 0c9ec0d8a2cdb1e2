/* The families by name. */
#include "generators.h"

#include <string.h>

const Family families[FAMILY_COUNT] = {
    {.name = "lap7", .generate = generate_lap7, .group = GROUP_PDE, .block_size = 1},
    {.name = "var27", .generate = generate_var27, .group = GROUP_PDE, .block_size = 1},
    {.name = "fem3", .generate = generate_fem3, .group = GROUP_PDE, .block_size = 3},
    {.name = "mesh", .generate = generate_mesh, .group = GROUP_PDE, .block_size = 1},
    {.name         = "tet",
     .generate     = generate_tet,
     .group        = GROUP_PDE,
     .block_size   = 3,
     .needs_folder = true,
     .locate       = locate_tet,
     .free_body    = true},
    {.name = "var27n", .generate = generate_var27n, .group = GROUP_NONE, .block_size = 1},
    {.name = "rmat", .generate = generate_rmat, .group = GROUP_IRREGULAR, .block_size = 1},
    {.name = "pruned", .generate = generate_pruned, .group = GROUP_IRREGULAR, .block_size = 1},
};

const Family ex56_family = {.name = "ex56", .generate = generate_ex56, .group = GROUP_PDE, .block_size = 3, .locate = locate_ex56};

const Family *family_find(const char *name)
{
  for (int i = 0; i < FAMILY_COUNT; i++)
    if (!strcmp(families[i].name, name)) return &families[i];
  return strcmp(ex56_family.name, name) ? NULL : &ex56_family;
}

const char *family_generate(const char *name, const FamilyRequest *request, Csr *matrix)
{
  const Family *family = family_find(name);

  *matrix = (Csr){0};
  if (!family) return "there is no such family";
  if (request->nonzeros < 1) return "the number of nonzeros must be positive";
  if (request->nonzeros > INT32_MAX) return TOO_LARGE;
  if (family->needs_folder && !request->folder) return "this family needs the folder of matrices";
  return family->generate(request, matrix);
}
