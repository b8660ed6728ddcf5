#include "proxy/model/model_reader.h"

#include "base/ascii.h"
#include "proxy/wire/json_text.h"

enum { HELD_TOOL_MAX = 256 << 10 };

static const model_member top = {.key = {"top", 3}};

// The member whose value holds the present token.
static const model_member *parent_of(const model_reader *self) {
    size_t depth = self->stream.depth;
    return depth ? &self->within[depth - 1] : &top;
}

// Of a string that was cut, the start as it was written.
static slice unquote(model_reader *self, const json_token *token) {
    slice inside = slice_after(slice_head(token->text, token->text.length - !token->is_cut), 1);
    if (token->is_cut || !slice_contains(inside, '\\'))
        return inside;
    buffer_clear(&self->value);
    json_text_unquote(token->text, &self->value);
    return buffer_view(&self->value);
}

static status read_key(model_reader *self, const json_token *token) {
    slice key = unquote(self, token);
    if (token->is_cut || slice_contains(key, '\\') || slice_contains(key, '\0'))
        return failure(STATUS_INVALID, "its JSON has a key that readers could differ on");
    model_member *member = &self->member;
    member->key = model_key_fold(key);
    const model_member *parent = parent_of(self);
    member->list = model_apis_find_member(&parent->key, &member->key, &member->name);
    member->may_be_tool = parent->list == MODEL_TOOLS && !member->list;
    return buffer_status(&self->value);
}

// Base64 may have line ends, and a string that was cut still has its escapes.
static bool is_base64_or_id(slice text) {
    for (size_t i = 0; i < text.length; i++)
        if (!ascii_is_alphanumeric(text.data[i]) && !slice_contains(SLICE("+/=_-\\\n\r"), text.data[i]))
            return false;
    bool has_padding = slice_starts_with(text, SLICE("\\")) && !slice_starts_with(text, SLICE("\\/"));
    return !has_padding && slice_find(text, SLICE("\\u003a")) == SLICE_NOWHERE &&
           slice_find(text, SLICE("\\u003A")) == SLICE_NOWHERE;
}

static bool could_be_url(const model_member *member, slice value) {
    if (member->list == MODEL_GET_OR_DATA)
        return !is_base64_or_id(value);
    slice key = model_key_view(&member->key);
    return member->list != MODEL_UNLISTED ||
           ((slice_ends_with(key, SLICE("url")) || slice_ends_with(key, SLICE("uri"))) &&
            slice_contains(value, ':'));
}

static status read_url(model_reader *self, const json_token *token, model_finding *out) {
    slice value = unquote(self, token);
    if (!could_be_url(&self->member, value))
        return STATUS_OK;
    if (token->is_cut && !slice_starts_with(value, SLICE("data:")))
        return failure(STATUS_TOO_LARGE, "it has a URL of over %d bytes", JSON_STREAM_TOKEN_MAX);
    bool only_gets = self->member.list == MODEL_GET || self->member.list == MODEL_GET_OR_DATA;
    return model_finding_of_url(only_gets ? SLICE("GET") : SLICE("POST"), value, out);
}

static status read_type(model_reader *self, const json_token *token, model_finding *out) {
    model_list holder = parent_of(self)->list;
    if (holder != MODEL_TOOLS && holder != MODEL_PARTS)
        return STATUS_OK;
    slice type = unquote(self, token);
    if (model_apis_have_type(holder == MODEL_TOOLS ? MODEL_TOOL : MODEL_PART, type))
        return STATUS_OK;
    if (holder != MODEL_TOOLS || !model_apis_have_type(MODEL_NARROWED, type))
        return model_finding_of_name(type, out);
    if (self->tool_depth != self->stream.depth)
        return model_finding_of_name(SLICE("web_fetch"), out);
    self->tool_fetches = true;
    return STATUS_OK;
}

static bool may_hold_url(const model_member *member) {
    const model_key *key = &member->key;
    return (member->list >= MODEL_GET && member->list <= MODEL_SEND) ||
           (!member->list && key->length > 2 && key->text[key->length - 3] == 'u');
}

static status read_string(model_reader *self, const json_token *token, model_finding *out) {
    self->has_named_host = self->member.list == MODEL_HOST;
    if (may_hold_url(&self->member))
        TRY(read_url(self, token, out));
    else if (self->has_named_host)
        TRY(model_finding_of_host(unquote(self, token), out));
    else if (slice_is(model_key_view(&self->member.key), "type"))
        TRY(read_type(self, token, out));
    return buffer_status(&self->value);
}

static status read_opening(model_reader *self, const json_token *token, model_finding *out) {
    size_t depth = self->stream.depth;
    const model_member *member = &self->member;
    if (member->list == MODEL_SKIP) {
        self->skipped_from = depth;
        return STATUS_OK;
    }
    if (depth > MODEL_DEPTH_MAX)
        return failure(STATUS_TOO_LARGE, "its JSON is nested more than %d deep", MODEL_DEPTH_MAX);
    self->within[depth - 1] = *member;
    if (token->kind != TOKEN_OBJECT)
        return STATUS_OK;
    if (member->list == MODEL_TOOLS && self->holds_tools && !self->tool_depth) {
        self->tool_depth = depth;
        self->tool_start = self->read - 1;
    }
    if (member->may_be_tool && !model_apis_have_setting(&member->key))
        return model_finding_of_name(model_key_view(&member->key), out);
    return STATUS_OK;
}

// `is_whole` is false for a tool that is too large to hold.
static status release_tool(model_reader *self, bool is_whole, model_finding *out) {
    self->tool_depth = 0;
    if (!self->tool_fetches)
        return STATUS_OK;
    self->tool_fetches = false;
    TRY(model_finding_of_name(SLICE("web_fetch"), out));
    out->kind = is_whole ? FINDING_FETCH_TOOL : FINDING_HOSTED;
    return STATUS_OK;
}

static bool is_held_too_long(const model_reader *self) {
    return self->tool_depth && self->read - self->tool_start > HELD_TOOL_MAX;
}

// The next item of a list is a value of the same member.
static status read_closing(model_reader *self, model_finding *out) {
    self->member = *parent_of(self);
    if (self->tool_depth != self->stream.depth + 1)
        return STATUS_OK;
    return release_tool(self, !is_held_too_long(self), out);
}

static status read_value(model_reader *self, const json_token *token, model_finding *out) {
    model_member *member = &self->member;
    // Google's APIs can take a list, whose members are known by their positions.
    if (self->stream.depth == 1 && token->kind == TOKEN_ARRAY)
        return failure(STATUS_INVALID, "its JSON is not an object");
    if (self->stream.depth == 1 && token->kind == TOKEN_OBJECT)
        *member = top;
    if ((member->list == MODEL_ASK || member->list == MODEL_CONNECTOR) && !slice_is(token->text, "null"))
        TRY(model_finding_of_name(member->list == MODEL_ASK ? member->name : SLICE("connector"), out));
    return token->kind == TOKEN_STRING ? read_string(self, token, out)
           : token->kind == TOKEN_WORD ? STATUS_OK
                                       : read_opening(self, token, out);
}

static status read_token(model_reader *self, const json_token *token, model_finding *out) {
    if (self->skipped_from) {
        self->skipped_from = self->stream.depth < self->skipped_from ? 0 : self->skipped_from;
        return STATUS_OK;
    }
    return token->kind == TOKEN_KEY   ? read_key(self, token)
           : token->kind == TOKEN_END ? read_closing(self, out)
                                      : read_value(self, token, out);
}

status model_reader_put(model_reader *self, slice more) {
    buffer_put(&self->text, more);
    return buffer_status(&self->text);
}

status model_reader_next(model_reader *self, model_finding *out) {
    buffer_clear(&self->edited);
    // Even at a host that is allowed, the container's requests would escape all else that stile checks.
    if (self->has_named_host) {
        self->has_named_host = false;
        return model_finding_of_name(SLICE("network"), out);
    }
    slice all = buffer_view(&self->text), rest = slice_after(all, self->read);
    status result = STATUS_OK;
    while (!result && !out->kind && !self->has_named_host) {
        json_token token;
        result = json_stream_next(&self->stream, &rest, &token);
        self->read = all.length - rest.length;
        if (!result)
            result = read_token(self, &token, out);
    }
    if (result == STATUS_WAITING && is_held_too_long(self))
        TRY(release_tool(self, false, out));
    return result == STATUS_WAITING && out->kind ? STATUS_OK : result;
}

slice model_reader_get_tool(const model_reader *self) {
    return slice_after(slice_head(buffer_view(&self->text), self->read), self->tool_start);
}

status model_reader_replace_tool(model_reader *self, slice tool) {
    buffer_put(&self->edited, slice_head(buffer_view(&self->text), self->tool_start));
    buffer_put(&self->edited, tool);
    buffer_consume(&self->text, self->read);
    self->read = 0;
    return buffer_status(&self->edited);
}

slice model_reader_take(model_reader *self) {
    if (buffer_length(&self->edited))
        return buffer_view(&self->edited);
    slice cleared = slice_head(buffer_view(&self->text), self->tool_depth ? self->tool_start : self->read);
    buffer_consume(&self->text, cleared.length);
    self->read -= cleared.length;
    self->tool_start = 0;
    return cleared;
}

status model_reader_finish(const model_reader *self) {
    return json_stream_is_whole(&self->stream) && !buffer_length(&self->text)
               ? STATUS_OK
               : failure(STATUS_INVALID, "its JSON is cut short");
}

void model_reader_free(model_reader *self) {
    buffer_free(&self->text);
    buffer_free(&self->value);
    buffer_free(&self->edited);
    *self = (model_reader){.holds_tools = self->holds_tools};
}
