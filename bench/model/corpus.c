/* The matrices that the model is held to. */
#include "model.h"
#include "tool/matrix_market.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

static void check(const char *cause)
{
  if (cause) give_up(cause);
}

static int64_t nonzeros_for(const Csr *like, int64_t size, bool for_square)
{
  return for_square ? (int64_t)((double)size * csr_nonzeros(like) / (double)(csr_multiplications(like, like) + 1)) + 1 : size;
}

static void visit_family(const Family *family, const char *folder, int64_t size, bool for_square, Visitor *visit)
{
  FamilyRequest request = {for_square ? size / 200 + 1 : size, 1, folder};
  Csr           matrix;
  check(family->generate(&request, &matrix));
  if (for_square && matrix.rows == matrix.columns) {
    request.nonzeros = nonzeros_for(&matrix, size, true);
    csr_free(&matrix);
    check(family->generate(&request, &matrix));
  }
  if (!for_square || matrix.rows == matrix.columns) visit(family->name, &matrix);
  csr_free(&matrix);
}

static void visit_file(const char *path, int64_t size, bool for_square, Visitor *visit)
{
  const char *file_name = strrchr(path, '/') + 1;
  char        name[NAME_ROOM];
  FileMatrix  file;
  FileError   error;
  if (!matrix_market_read(path, &file, &error)) give_up(error.message);
  const Csr  matrix = {file.rows, file.columns, file.row_start, file.column_index, file.values};
  const int  length = (int)(strstr(file_name, ".mtx") - file_name);
  const bool serves = !file.imaginary && csr_nonzeros(&matrix) > 0 && (!for_square || matrix.rows == matrix.columns);
  (void)snprintf(name, sizeof name, "%.*s", length, file_name);
  if (serves) visit(name, &matrix);
  const int64_t nonzeros = serves ? nonzeros_for(&matrix, size, for_square) : 0;
  if (serves && nonzeros > 2 * (int64_t)csr_nonzeros(&matrix)) {
    Csr repeated;
    check(family_repeat(&matrix, &(FamilyRequest){nonzeros, 1, NULL}, &repeated));
    (void)snprintf(name, sizeof name, "%.*s+", length, file_name);
    visit(name, &repeated);
    csr_free(&repeated);
  }
  file_matrix_free(&file);
}

void visit_corpus(const char *folder, int64_t size, bool for_square, Visitor *visit)
{
  char   pattern[FILENAME_MAX];
  glob_t files;
  for (const Family *family = families; family < families + FAMILY_COUNT; family++)
    if (folder || !family->needs_folder) visit_family(family, folder, size, for_square, visit);
  if (!folder) return;
  (void)snprintf(pattern, sizeof pattern, "%s/*.mtx{,.gz}", folder);
  if (glob(pattern, GLOB_BRACE, NULL, &files) != 0) give_up("the folder has no *.mtx or *.mtx.gz");
  for (size_t k = 0; k < files.gl_pathc; k++) visit_file(files.gl_pathv[k], size, for_square, visit);
  globfree(&files);
}
