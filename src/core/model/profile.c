/* The constants in use, and their file:

     essla-profile 1
     cpu Intel(R) Xeon(R) Gold 6342       a device, and the machine that it was measured on
     near_cache 1.31e+06                  its constants; one that is left out keeps its built-in value
     end */
#include "core/error.h"
#include "core/matrix.h"
#include "core/names.h"
#include <ctype.h>
#include <errno.h>
#include <essla_model.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, LINE_ROOM = 512 };

static const char SIGNATURE[] = "essla-profile", BLANKS[] = " \t\r\n";

#define NAME_OF_RATE(name, kind) #name,
static const char *const rate_names[RATES] = {FOR_EACH_RATE(NAME_OF_RATE)};

typedef struct {
  bool   has[DEVICES];
  double rates[DEVICES][RATES];
  char   machine[DEVICES][MACHINE_NAME_ROOM]; /* as a loaded file names it, for a device that is not here */
} Profile;

static Profile in_use;

const double *essla_rates(EsslaDevice device)
{
  return in_use.has[device] ? in_use.rates[device] : essla_builtin_rates[device];
}

static void give_rates(Profile *profile, EsslaDevice device, const double *rates)
{
  memmove(profile->rates[device], rates, sizeof profile->rates[device]);
  profile->has[device] = true;
}

void essla_set_rates(EsslaDevice device, const double *rates)
{
  give_rates(&in_use, device, rates);
}

static EsslaStatus find_rate(const char *name, Rate *rate)
{
  for (*rate = 0; *rate < RATES; ++*rate)
    if (strcasecmp(name, rate_names[*rate]) == 0) return ESSLA_OK;
  return FAILURE(ESSLA_ERROR_ARGUMENT, "the model has no constant '%.60s'", name);
}

/* Beyond these, a time could overflow. */
static bool is_valid(double value)
{
  return isgreaterequal(value, 1e-30) && islessequal(value, 1e30);
}

EsslaStatus essla_profile_set(EsslaDevice device, const char *name, double value)
{
  Rate rate;
  REQUIRE_ENUM(device, ESSLA_DEVICE_CUDA);
  REQUIRE_POINTER(name);
  TRY(find_rate(name, &rate));
  REQUIRE(is_valid(value), "%s cannot be %g: give a number from 1e-30 to 1e30", name, value);
  essla_set_rates(device, essla_rates(device));
  in_use.rates[device][rate] = value;
  return ESSLA_OK;
}

EsslaStatus essla_profile_get(EsslaDevice device, const char *name, double *value)
{
  Rate rate;
  REQUIRE_ENUM(device, ESSLA_DEVICE_CUDA);
  REQUIRE_POINTER(name);
  REQUIRE_POINTER(value);
  TRY(find_rate(name, &rate));
  *value = essla_rates(device)[rate];
  return ESSLA_OK;
}

/* Returns false if there is no such device here. */
static bool name_machine(EsslaDevice device, char name[MACHINE_NAME_ROOM])
{
  const Backend *backend;
  if (essla_find_backend(device, &backend) != ESSLA_OK) return false;
  backend->name_machine(name);
  return true;
}

/* The program's locale may write numbers with a comma. */
static EsslaStatus in_c_locale(EsslaStatus (*task)(FILE *, void *), FILE *file, void *context)
{
  const locale_t    plain = newlocale(LC_ALL_MASK, "C", NULL), callers = uselocale(plain);
  const EsslaStatus status = task(file, context);
  uselocale(callers);
  freelocale(plain);
  return status;
}

static EsslaStatus write_profile(FILE *file, void *context)
{
  const Profile *profile = context;
  (void)fprintf(file, "%s %d\n", SIGNATURE, FORMAT_VERSION);
  for (EsslaDevice device = 0; (int)device < DEVICES; device++) {
    if (!profile->has[device]) continue;
    (void)fprintf(file, "%s %s\n", essla_device_names[device], profile->machine[device]);
    for (Rate rate = 0; rate < RATES; rate++) {
      if (profile->rates[device][rate] == 0) continue;
      for (const char *letter = rate_names[rate]; *letter; letter++) (void)fputc(tolower(*letter), file);
      (void)fprintf(file, " %.17g\n", profile->rates[device][rate]);
    }
  }
  (void)fputs("end\n", file);
  return essla_finish_writing(file, "the profile");
}

EsslaStatus essla_profile_save(const char *path)
{
  char        resolved[PATH_MAX], draft[PATH_MAX + sizeof ".2147483647.new"];
  struct stat old;
  REQUIRE_POINTER(path);
  for (EsslaDevice device = 0; (int)device < DEVICES; device++) {
    if (!in_use.has[device]) continue;
    const bool is_named = name_machine(device, in_use.machine[device]) || *in_use.machine[device];
    REQUIRE(is_named, "cannot write the profile %s: it has constants for %s, and no such device is here to name", path,
            essla_device_names[device]);
  }
  /* The draft's renaming would replace a device, or a link in place of its target. */
  if (realpath(path, resolved)) path = resolved;
  const bool replaces = lstat(path, &old) == 0;
  REQUIRE(!replaces || S_ISREG(old.st_mode), "cannot write the profile %s: it is not a regular file", path);
  (void)snprintf(draft, sizeof draft, "%s.%d.new", path, (int)getpid());
  FILE *file = fopen(draft, "wx");
  REQUIRE(file, "cannot write the profile %s: %s", path, strerror(errno));
  const bool written = (!replaces || fchmod(fileno(file), old.st_mode) == 0) && in_c_locale(write_profile, file, &in_use) == ESSLA_OK;
  if (fclose(file) == 0 && written && rename(draft, path) == 0) return ESSLA_OK;
  essla_set_error("cannot write the profile %s: %s", path, strerror(errno));
  (void)remove(draft);
  return ESSLA_ERROR_ARGUMENT;
}

typedef struct {
  Profile profile;
  int     line, device; /* the second is -1 before the first device */
  bool    has_begun, has_ended;
} Reader;

/* A GPU's constants are harmless where there is none. */
static EsslaStatus read_device(Reader *reader, EsslaDevice device, const char *machine)
{
  char here[MACHINE_NAME_ROOM];
  REQUIRE(!reader->profile.has[device], "the %s comes twice", essla_device_names[device]);
  REQUIRE(!name_machine(device, here) || strcasecmp(machine, here) == 0,
          "it is another machine's: it was measured on '%.100s', and this is '%s'. Run essla calibrate here", machine, here);
  give_rates(&reader->profile, device, essla_builtin_rates[device]);
  (void)snprintf(reader->profile.machine[device], MACHINE_NAME_ROOM, "%s", machine);
  reader->device = device;
  return ESSLA_OK;
}

static EsslaStatus read_rate(Reader *reader, const char *name, const char *text)
{
  Rate  rate;
  char *end;
  TRY(find_rate(name, &rate));
  REQUIRE(reader->device >= 0, "%s comes before any line that names the cpu or cuda device", name);
  const double value = strtod(text, &end);
  REQUIRE(*end != ',', "'%.60s' has a decimal comma or a thousands separator; write numbers as in 1234.5", text);
  REQUIRE(!*end && is_valid(value), "%s must be a number from 1e-30 to 1e30, not '%.60s'", name, text);
  reader->profile.rates[reader->device][rate] = value;
  return ESSLA_OK;
}

static EsslaStatus read_signature(Reader *reader, const char *word, const char *version)
{
  char *end;
  REQUIRE(strcasecmp(word, SIGNATURE) == 0, "this is not an ESSLA profile, which starts with '%s'", SIGNATURE);
  REQUIRE(strtol(version, &end, 10) == FORMAT_VERSION && !*end, "its format is version '%.20s', and ESSLA %s reads version %d", version,
          ESSLA_VERSION, FORMAT_VERSION);
  reader->has_begun = true;
  return ESSLA_OK;
}

static EsslaStatus read_line(Reader *reader, char *line)
{
  static const char MARK[] = "\xef\xbb\xbf";
  char             *rest;
  if (reader->line == 1 && strncmp(line, MARK, strlen(MARK)) == 0) line += strlen(MARK);
  const char *word = strtok_r(line, BLANKS, &rest);
  if (!word || *word == '#') return ESSLA_OK;
  rest += strspn(rest, BLANKS);
  for (char *end = rest + strlen(rest); end > rest && strchr(BLANKS, end[-1]);) *--end = 0;
  if (!reader->has_begun) return read_signature(reader, word, rest);
  REQUIRE(!reader->has_ended, "'%.60s' follows the end", word);
  for (EsslaDevice device = 0; (int)device < DEVICES; device++)
    if (strcasecmp(word, essla_device_names[device]) == 0) return read_device(reader, device, rest);
  reader->has_ended = strcasecmp(word, "end") == 0;
  return reader->has_ended ? ESSLA_OK : read_rate(reader, word, rest);
}

static EsslaStatus read_profile(FILE *file, void *context)
{
  Reader *reader = context;
  char    line[LINE_ROOM];
  while (fgets(line, sizeof line, file)) {
    reader->line++;
    REQUIRE(strchr(line, '\n') || feof(file), "this is not a line of UTF-8 text that ends in LF or CRLF within %d characters",
            LINE_ROOM - 2);
    TRY(read_line(reader, line));
  }
  REQUIRE(!ferror(file), "%s", strerror(errno));
  REQUIRE(reader->has_ended, "%s", reader->has_begun ? "it is cut short, as its last line is not 'end'" : "it is empty");
  return ESSLA_OK;
}

EsslaStatus essla_profile_load(const char *path)
{
  Reader reader = {.device = -1};
  if (path) {
    char  cause[LINE_ROOM];
    FILE *file = fopen(path, "r");
    REQUIRE(file, "cannot open the profile %s: %s", path, strerror(errno));
    const EsslaStatus status = in_c_locale(read_profile, file, &reader);
    (void)fclose(file);
    (void)snprintf(cause, sizeof cause, "%s", essla_last_error());
    REQUIRE(status == ESSLA_OK, "the profile %s, line %d: %s", path, reader.line, cause);
  }
  in_use = reader.profile;
  return ESSLA_OK;
}
