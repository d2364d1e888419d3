// The one token that a regular expression cannot give: a call's bracket, which must be on the line of its name.

#include "tree_sitter/parser.h"

void *tree_sitter_rav_external_scanner_create(void) { return NULL; }

void tree_sitter_rav_external_scanner_destroy(void *state) {}

unsigned tree_sitter_rav_external_scanner_serialize(void *state, char *buffer) { return 0; }

void tree_sitter_rav_external_scanner_deserialize(void *state, const char *buffer, unsigned length) {}

bool tree_sitter_rav_external_scanner_scan(void *state, TSLexer *lexer, const bool *valid) {
    while (lexer->lookahead == ' ' || lexer->lookahead == '\t') {
        lexer->advance(lexer, true);
    }
    if (!valid[0] || lexer->lookahead != '(') {
        return false;
    }
    lexer->advance(lexer, false);
    lexer->result_symbol = 0;
    return true;
}
