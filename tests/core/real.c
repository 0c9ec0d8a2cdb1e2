#include "real.h"
#include "tool/matrix_market.h"
#include <glob.h>
#include <stdlib.h>

void for_each_real_matrix(void (*test)(const char *path, const Sample *sample))
{
  const char *folder = getenv("ESSLA_MATRICES");
  char        wanted[4096];
  glob_t      files;
  (void)snprintf(wanted, sizeof wanted, "%s/*.mtx.gz", folder ? folder : "");
  if (!folder || glob(wanted, 0, NULL, &files) != 0) {
    skip("the real matrices, as ESSLA_MATRICES names no folder of them");
    return;
  }
  for (char **path = files.gl_pathv; *path; path++) {
    FileMatrix file;
    FileError  error;
    if (!expect(matrix_market_read(*path, &file, &error), "reading %s", *path)) continue;
    /* A complex matrix lends its real part. */
    test(*path, &(Sample){file.rows, file.columns, file.row_start, file.column_index, file.values});
    file_matrix_free(&file);
  }
  globfree(&files);
}
