/* A file's name, or any other bytes, as text inside a document. What is not UTF-8 becomes the replacement character. */
#pragma once
#include <stdio.h>

/* The length of the well-formed UTF-8 character here, or 0. */
static inline int character_length(const unsigned char *text)
{
  const unsigned lead = text[0], second = text[1];
  const int      length = lead < 0x80 ? 1 : lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf5 ? 4 : 0;

  for (int i = 1; i < length; i++)
    if ((text[i] & 0xc0) != 0x80) return 0;
  /* Overlong forms, surrogates, and beyond U+10FFFF. */
  if ((lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90) || (lead == 0xed && second > 0x9f) ||
      (lead == 0xf4 && second > 0x8f))
    return 0;
  return length;
}

static inline void write_json_string(FILE *file, const char *string)
{
  (void)fputc('"', file);
  for (const unsigned char *text = (const unsigned char *)string; *text;) {
    const int length = character_length(text);

    if (!length || *text < ' ') (void)fprintf(file, "\\u%04x", length ? *text : 0xfffd);
    else if (*text == '"' || *text == '\\') (void)fprintf(file, "\\%c", *text);
    else (void)fwrite(text, 1, length, file);
    text += length ? length : 1;
  }
  (void)fputc('"', file);
}

/* XML has no way to write a control character, U+FFFE or U+FFFF. */
static inline void write_xml_text(FILE *file, const char *string)
{
  for (const unsigned char *text = (const unsigned char *)string; *text;) {
    const int length = character_length(text);

    if (!length || *text < ' ' || (text[0] == 0xef && text[1] == 0xbf && text[2] >= 0xbe)) (void)fputs("&#xfffd;", file);
    else if (*text == '<' || *text == '>' || *text == '&') (void)fprintf(file, "&#%d;", *text);
    else (void)fwrite(text, 1, length, file);
    text += length ? length : 1;
  }
}
