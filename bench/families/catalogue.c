/* The families by name. */
#include "generators.h"

#include <string.h>

const Family families[FAMILY_COUNT] = {
    {"lap7", generate_lap7, GROUP_PDE, 1, false},       {"var27", generate_var27, GROUP_PDE, 1, false},
    {"fem3", generate_fem3, GROUP_PDE, 3, false},       {"mesh", generate_mesh, GROUP_PDE, 1, false},
    {"tet", generate_tet, GROUP_PDE, 3, true},          {"var27n", generate_var27n, GROUP_NONE, 1, false},
    {"rmat", generate_rmat, GROUP_IRREGULAR, 1, false}, {"pruned", generate_pruned, GROUP_IRREGULAR, 1, false},
};

const Family *family_find(const char *name)
{
  for (int i = 0; i < FAMILY_COUNT; i++)
    if (!strcmp(families[i].name, name)) return &families[i];
  return NULL;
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
