/* Preloaded under racecheck, which picks launches by the kernel's name alone. This sends most repeats of a launch to a copy of the kernel
   under another name. tests/sanitize puts the copies in KERNEL_COPIES, with a link from each kernel's name to the file of its copy. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THINNING = 4 }; /* of the launches of one shape, the 1st, 4th, 16th and so on are watched */

typedef struct {
  cudaKernel_t kernel;
  dim3         grid, block;
  size_t       shared_bytes;
} Shape;

typedef struct {
  Shape        shape;
  const char  *name;
  cudaKernel_t copy; /* NULL for a kernel that is never watched */
  long         launches, next_watched;
} Series;

typedef struct {
  char          path[PATH_MAX];
  cudaLibrary_t library;
} Module;

static void require(bool holds, const char *what)
{
  if (holds) return;
  (void)fprintf(stderr, "the sampler could not %s\n", what);
  abort();
}

static int by_shape(const void *one, const void *other)
{
  return memcmp(one, other, sizeof(Shape));
}

static int by_path(const void *one, const void *other)
{
  return strcmp(one, other);
}

/* The tree's record that matches `wanted`, which is copied into the tree if there is none. */
static void *record_in(void **tree, const void *wanted, size_t bytes, int (*order)(const void *, const void *))
{
  void **place = tsearch(wanted, tree, order);
  require(place, "allocate memory");
  if (*place == wanted) {
    *place = malloc(bytes);
    require(*place, "allocate memory");
    memcpy(*place, wanted, bytes);
  }
  return *place;
}

static void find_copy(Series *series, const char *folder)
{
  static void              *modules;
  Module                    wanted = {0};
  char                      link[PATH_MAX], name[NAME_MAX + 1];
  struct cudaFuncAttributes original;

  require(!cudaFuncGetName(&series->name, series->shape.kernel), "name a kernel");
  (void)snprintf(link, sizeof link, "%s/%s", folder, series->name);
  if (!realpath(link, wanted.path)) return;

  Module *module = record_in(&modules, &wanted, sizeof wanted, by_path);
  if (!module->library) require(!cudaLibraryLoadFromFile(&module->library, module->path, NULL, NULL, 0, NULL, NULL, 0), "load the copies");
  (void)snprintf(name, sizeof name, "_ZN5ESSLA%s", series->name + strlen("_ZN5essla"));
  require(!cudaLibraryGetKernel(&series->copy, module->library, name), "find a kernel's copy");
  require(!cudaFuncGetAttributes(&original, series->shape.kernel) &&
              !cudaFuncSetAttribute(series->copy, cudaFuncAttributeMaxDynamicSharedMemorySize, original.maxDynamicSharedSizeBytes),
          "give a copy its shared memory");
}

static void note_watched(const Series *series, const char *folder)
{
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/watched", folder);
  FILE *list = fopen(path, "a");
  require(list && fprintf(list, "%s\n", series->name) > 0 && !fclose(list), "note a launch");
}

static bool is_captured(cudaStream_t stream)
{
  enum cudaStreamCaptureStatus status;
  require(!cudaStreamIsCapturing(stream, &status), "query a stream");
  return status != cudaStreamCaptureStatusNone;
}

static cudaKernel_t kernel_to_launch(Shape shape, cudaStream_t stream, const char *folder)
{
  static void *all_series;
  Series      *series = record_in(&all_series, &(Series){.shape = shape, .next_watched = 1}, sizeof *series, by_shape);

  if (!series->name) find_copy(series, folder);
  if (!series->copy) return shape.kernel;
  /* A graph would have every one of its replays watched. */
  if (series->launches > 0 && is_captured(stream)) return series->copy;
  if (++series->launches < series->next_watched) return series->copy;
  series->next_watched *= THINNING;
  note_watched(series, folder);
  return shape.kernel;
}

/* What nvcc makes of <<< >>>. */
typedef cudaError_t Launch(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes, cudaStream_t stream);

__attribute__((visibility("default"))) Launch __cudaLaunchKernel;

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes, cudaStream_t stream)
{
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  static Launch         *launch;
  const char            *folder = getenv("KERNEL_COPIES");

  pthread_mutex_lock(&turn);
  if (!launch) launch = dlsym(RTLD_NEXT, "__cudaLaunchKernel");
  if (folder) kernel = kernel_to_launch((Shape){kernel, grid, block, shared_bytes}, stream, folder);
  pthread_mutex_unlock(&turn);
  return launch(kernel, grid, block, arguments, shared_bytes, stream);
}
