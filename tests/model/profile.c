/* Saving a profile loses nothing. */
#include "../core/harness.h"
#include <essla_model.h>
#include <sys/stat.h>

static const char path[] = "profile";

static double constant(EsslaDevice of)
{
  double value;
  must(essla_profile_get(of, "near_cache", &value));
  return value;
}

static void save_and_load(void)
{
  must(essla_profile_save(path));
  must(essla_profile_load(NULL));
  must(essla_profile_load(path));
}

static void test_digits_and_mode(void)
{
  struct stat facts;
  must(essla_profile_set(device, "near_cache", 1e6 / 3));
  save_and_load();
  expect(constant(device) == 1e6 / 3, "a constant keeps all its digits");
  const bool restricted = chmod(path, 0600) == 0;
  save_and_load();
  expect(restricted && stat(path, &facts) == 0 && (facts.st_mode & 0777) == 0600, "a file keeps its mode");
}

static void test_absent_gpu(void)
{
  FILE *file = fopen(path, "w");
  expect(file && fputs("essla-profile 1\ncuda Some GPU\nnear_cache 12345\nend\n", file) >= 0 && fclose(file) == 0, "writing a profile");
  must(essla_profile_load(path));
  save_and_load();
  expect(constant(ESSLA_DEVICE_CUDA) == 12345, "the constants of a GPU that is not here are kept");
  must(essla_profile_load(NULL));
  must(essla_profile_set(ESSLA_DEVICE_CUDA, "near_cache", 1));
  expect(refused(essla_profile_save(path), ESSLA_ERROR_ARGUMENT, "no such device"), "constants for a GPU without a name");
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  test_digits_and_mode();
  if (essla_device_available(ESSLA_DEVICE_CUDA) == ESSLA_OK) skip("a profile of an absent GPU, as there is one");
  else test_absent_gpu();
  return finish_tests();
}
