// Reduced from Sean Barrett's stb_c_lexer.h, which is in the public domain.
// clang-22 -O2 -g -fPIC -fsemantic-interposition   (x86-64)
// While stb__clex_token runs, its caller's `p` is read from a register that it has overwritten.
// Right: the closing quote, text + 25.
typedef struct {
  char *eof;
  char *parse_point;
} stb_lexer;
enum {
  CLEX_dqstring,
};
void stb_c_lexer_init(stb_lexer *lexer, const char *input_stream, const char *input_stream_end,
                      char *string_store, int store_length) {
  lexer->eof = (char *)input_stream_end;
  lexer->parse_point = (char *)input_stream;
}
int stb__clex_token(stb_lexer *lexer, int token, char *start, char *end) {
  lexer->parse_point = end + 1;
  return 1;
}
int stb__clex_parse_char(char *p, char **q) {
  *q = p + 2;
  return (unsigned char)*p;
}
int stb__clex_parse_string(stb_lexer *lexer, char *p, int type) {
  char *start = p;
  char delim = *p++;
  while (*p != delim) {
    int n;
    if (*p == '\\') {
      char *q;
      n = stb__clex_parse_char(p, &q);
      p = q;
    } else
      n = (unsigned char)*p++;
  }
  return stb__clex_token(lexer, type, start, p);
}
int stb_c_lexer_get_token(stb_lexer *lexer) {
  char *p = lexer->parse_point;
  if (p == lexer->eof)
    return 0;
  switch (*p) {
  default:
  single_char:
    return stb__clex_token(lexer, *p, p, p);
  case '"':
    return stb__clex_parse_string(lexer, p, CLEX_dqstring);
  }
}
char text[] = "int a = 'b' + 1.5; f(\"x\\n\") <<= 0x1f; // c\n";
char store[64];
int main(void) {
  stb_lexer lexer;
  stb_c_lexer_init(&lexer, text, text + sizeof text - 1, store, sizeof store);
  while (stb_c_lexer_get_token(&lexer))
    ;
}
