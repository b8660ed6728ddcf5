// Reads and edits the JSON of a login file, for reader/login_file.h. `name` is that of its format.
#pragma once

#include "vault/secret/kind_oauth.h"

MUST_USE status login_json_pack_tokens(slice name, slice text, buffer *out);
MUST_USE status login_json_update(slice name, slice text, oauth_tokens given, milliseconds now, buffer *out);
MUST_USE status login_json_disguise(slice name, slice text, slice access, slice refresh, buffer *out);
