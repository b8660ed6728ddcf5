// The reader of requests to a model's API.
#include "proxy/model/model_reader.h"
#include "tests/fuzz/fuzz.h"

#include "base/json.h"

static status read_all(model_reader *reader, buffer *findings, buffer *sent) {
    for (status result = STATUS_OK; !result;) {
        CLEANUP(model_finding_free) model_finding found = {0};
        result = model_reader_next(reader, &found);
        TRY(result == STATUS_WAITING ? STATUS_OK : result);
        if (found.kind)
            buffer_printf(findings, "%s %s\n", found.kind == FINDING_URL ? found.to.host.text : "",
                          buffer_text(&found.text));
        CLEANUP(buffer_free) buffer tool = {0};
        if (found.kind == FINDING_FETCH_TOOL) {
            buffer_put(&tool, model_reader_get_tool(reader));
            TRY(model_reader_replace_tool(reader, buffer_view(&tool)));
        }
        buffer_put(sent, model_reader_take(reader));
    }
    return STATUS_OK;
}

static status read_in_steps(slice input, size_t step, buffer *findings, buffer *sent) {
    CLEANUP(model_reader_free) model_reader reader = {.holds_tools = true};
    while (input.length) {
        TRY(model_reader_put(&reader, slice_take(&input, step)));
        TRY(read_all(&reader, findings, sent));
    }
    return model_reader_finish(&reader);
}

// NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth
static bool has_server(json_t *servers, slice findings) {
    for (size_t i = 0; i < json_array_size(servers); i++)
        if (!has_server(json_array_get(servers, i), findings))
            return false;
    return !slice_is(json_member_text(servers, "url"), "https://far.test") ||
           slice_find(findings, SLICE("far.test /\n")) != SLICE_NOWHERE;
}

// Any split gives the same findings and the same bytes. A server that jansson finds has been found.
void fuzz_model(slice input) {
    size_t step = fuzz_take_step(&input);
    CLEANUP(buffer_free) buffer whole = {0}, split = {0}, sent = {0}, sent_split = {0};
    status result = read_in_steps(input, SIZE_MAX, &whole, &sent);
    REQUIRE(read_in_steps(input, step, &split, &sent_split) == result);
    REQUIRE(slice_equal(buffer_view(&whole), buffer_view(&split)));
    REQUIRE(result ||
            (slice_equal(buffer_view(&sent), input) && slice_equal(buffer_view(&sent_split), input)));
    OWNED(json_decref) json_t *parsed = json_loadb(input.data ? input.data : "", input.length, 0, NULL);
    REQUIRE(result || has_server(json_object_get(parsed, "mcp_servers"), buffer_view(&whole)));
}
