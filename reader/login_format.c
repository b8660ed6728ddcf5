#include "reader/login_format.h"

static const login_format formats[] = {
    {"CLAUDE_LOGIN", "claude", "ANTHROPIC_API_KEY", "claudeAiOauth", "accessToken", "refreshToken",
     "expiresAt", "organizationUuid"},
    {"CODEX_LOGIN", "codex", "OPENAI_API_KEY CODEX_API_KEY", "tokens", "access_token", "refresh_token", NULL,
     "auth_mode,last_refresh"},
    {"GEMINI_LOGIN", "gemini", "GEMINI_API_KEY GOOGLE_API_KEY", NULL, "access_token", "refresh_token",
     "expiry_date", "scope,token_type,expiry_date"},
};

const login_format *login_format_find(slice name) {
    for (size_t i = 0; i < COUNT(formats); i++)
        if (slice_is(name, formats[i].name))
            return &formats[i];
    return NULL;
}

status login_format_check(slice name) {
    return login_format_find(name)
               ? STATUS_OK
               : failure(STATUS_INVALID,
                         "stile knows the files of CLAUDE_LOGIN, CODEX_LOGIN and GEMINI_LOGIN");
}
