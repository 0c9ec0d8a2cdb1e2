/* The linker's --wrap brings the plugin's own calls here. Those that it makes through PETSc are told by their file's name. */
#include "injector.h"

#include <dlfcn.h>
#include <errno.h>
#include <petscsys.h>

enum { MOST_LIVE = 1 << 16 };

static void *live[MOST_LIVE];
static int   live_count, countdown = -1;
static bool  has_failed;
static char  place[256];

static __typeof__(PetscTrMalloc) petsc_malloc;
static __typeof__(PetscTrFree)   petsc_free;

static bool is_due(void)
{
  bool due;
#pragma omp critical(injector)
  {
    due = countdown >= 0 && countdown-- == 0;
    has_failed |= due;
  }
  return due;
}

static bool fails(const void *caller)
{
  Dl_info library;
  if (!is_due()) return false;
  if (dladdr(caller, &library)) (void)snprintf(place, sizeof place, "%#tx", (const char *)caller - (const char *)library.dli_fbase);
  return true;
}

static void *note(void *memory)
{
#pragma omp critical(injector)
  if (memory && live_count < MOST_LIVE) live[live_count++] = memory;
  return memory;
}

static void forget(const void *memory)
{
#pragma omp critical(injector)
  for (int k = live_count - 1; k >= 0; k--)
    if (live[k] == memory) {
      live[k] = live[--live_count];
      break;
    }
}

int   __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t bytes);
void  __real_free(void *memory);

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
  if (fails(__builtin_return_address(0)) || __real_posix_memalign(memory, alignment, bytes)) return ENOMEM;
  note(*memory);
  return 0;
}

void *__wrap_calloc(size_t count, size_t size)
{
  return fails(__builtin_return_address(0)) ? NULL : note(__real_calloc(count, size));
}

void *__wrap_realloc(void *memory, size_t bytes)
{
  if (fails(__builtin_return_address(0))) return NULL;
  forget(memory);
  return note(__real_realloc(memory, bytes));
}

void __wrap_free(void *memory)
{
  forget(memory);
  __real_free(memory);
}

#if defined(PETSC_HAVE_CUDA)
  #include <cuda_runtime_api.h>

__typeof__(cudaMalloc)      __real_cudaMalloc;
__typeof__(cudaFree)        __real_cudaFree;
__typeof__(cudaMemcpyAsync) __real_cudaMemcpyAsync;

static double copied_bytes;

/* A request that no GPU can meet leaves CUDA as a true failure would. */
cudaError_t __wrap_cudaMalloc(void **memory, size_t bytes)
{
  const cudaError_t error = __real_cudaMalloc(memory, fails(__builtin_return_address(0)) ? (size_t)1 << 50 : bytes);
  if (!error) note(*memory);
  return error;
}

cudaError_t __wrap_cudaFree(void *memory)
{
  forget(memory);
  return __real_cudaFree(memory);
}

static bool is_on_device(const void *memory)
{
  struct cudaPointerAttributes attributes;
  return cudaPointerGetAttributes(&attributes, memory) == cudaSuccess && attributes.type == cudaMemoryTypeDevice;
}

cudaError_t __wrap_cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
  if (bytes > 0 && is_on_device(to) != is_on_device(from)) copied_bytes += (double)bytes;
  return __real_cudaMemcpyAsync(to, from, bytes, kind, stream);
}

double injector_count_copied_bytes(void)
{
  return copied_bytes;
}
#endif

static bool is_ours(const char file[])
{
  static const char *const folders[] = {"/essla/", "ksp/lu/", "ksp/multigrid/", "ksp/operator/", "ksp/refine/", "ksp/transfer/"};
  for (size_t k = 0; file && k < PETSC_STATIC_ARRAY_LENGTH(folders); k++)
    if (strncmp(file, "src/", strlen("src/")) == 0 && strstr(file, folders[k])) return true;
  return false;
}

static PetscErrorCode Malloc(size_t bytes, PetscBool clear, int line, const char function[], const char file[], void **memory)
{
  if (bytes > 0 && is_ours(file) && is_due()) {
    (void)snprintf(place, sizeof place, "%s:%d", file, line);
    return PetscError(PETSC_COMM_SELF, line, function, file, PETSC_ERR_MEM, PETSC_ERROR_INITIAL, "Out of memory");
  }
  const PetscErrorCode error = petsc_malloc(bytes, clear, line, function, file, memory);
  if (!error && is_ours(file)) note(*memory);
  return error;
}

static PetscErrorCode Free(void *memory, int line, const char function[], const char file[])
{
  forget(memory);
  return petsc_free(memory, line, function, file);
}

void injector_start(void)
{
  petsc_malloc  = PetscTrMalloc;
  petsc_free    = PetscTrFree;
  PetscTrMalloc = Malloc;
  PetscTrFree   = Free;
}

int injector_count_live(void)
{
  return live_count;
}

void injector_fail_after(int allocations)
{
  countdown = allocations;
  if (allocations >= 0) has_failed = false;
}

bool injector_has_failed(void)
{
  return has_failed;
}

const char *injector_place(void)
{
  return place;
}
