#include "pac/own/write.h"

#include "base/json.h"

enum { V4_PREFIX = 96 };

#define START                                                                                                \
    "function FindProxyForURL(url, host) {\n"                                                                \
    "  host = host.toLowerCase().replace(/^\\[|\\]$|\\.$/g, \"\");\n"                                        \
    "  if (/^((.+\\.)?localhost|127(\\.\\d+){3}|::1)$/.test(host)) return \"DIRECT\";\n"

void pac_write_all(const char *answer, buffer *out) {
    buffer_printf(out, "// Written by stile.\n" START "  return \"%s\";\n}\n", answer);
}

void pac_begin_listed(buffer *out) {
    buffer_put_text(
        out, "// Written by stile. This file enforces nothing: any host that is not listed goes direct.\n"
             "var listed = [\n");
}

void pac_add_listed(const target *listed, buffer *out) {
    OWNED(json_decref) json_t *item = NULL;
    if (listed->kind == TARGET_NAME || listed->kind == TARGET_SUBDOMAINS) {
        item =
            json_pack("{so}", listed->kind == TARGET_NAME ? "name" : "under", json_from_slice(listed->name));
    } else if (listed->kind == TARGET_PATTERN) {
        slice text = slice_after(slice_of(listed->text), strlen("re:"));
        while (listed->port && text.data[--text.length] != ':')
            continue;
        item = json_pack("{so}", "pattern", json_from_slice(text));
    } else if (address_is_v4(&listed->network) && listed->bits >= V4_PREFIX) {
        item = json_pack("{ss si}", "network", address_format(&listed->network).text, "bits",
                         listed->bits - V4_PREFIX);
    } else {
        item = json_pack("{ss}", "pattern", ".*:.*"); // any IPv6 address
    }
    buffer_put_text(out, "  ");
    if (json_write(item, out))
        out->failed = STATUS_NO_MEMORY;
    buffer_put_text(out, ",\n");
}

// A pattern that JavaScript cannot read counts as a match, and stile then judges the host.
void pac_end_listed(const char *answer, buffer *out) {
    buffer_printf(
        out,
        "];\n"
        "function block(address, bits) {\n"
        "  var number = address.split(\".\").reduce(function (sum, part) { return sum * 256 + +part; }, 0);\n"
        "  return Math.floor(number / Math.pow(2, 32 - bits));\n"
        "}\n"
        "function has(item, host) {\n"
        "  if (item.name) return host === item.name;\n"
        "  if (item.under) return host.slice(-item.under.length - 1) === \".\" + item.under;\n"
        "  if (item.network)\n"
        "    return /^\\d+(\\.\\d+){3}$/.test(host) && block(host, item.bits) === block(item.network, "
        "item.bits);\n"
        "  try { return new RegExp(\"^(?:\" + item.pattern + \")$\", \"i\").test(host); } catch (e) { return "
        "true; }\n"
        "}\n" START
        "  return listed.some(function (item) { return has(item, host); }) ? \"%s\" : \"DIRECT\";\n"
        "}\n",
        answer);
}
