#include "cli/client_variables.h"

#include "cli/trust_bundle.h"

static const char *const proxy_variables[] = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
                                              "http_proxy", "https_proxy", "all_proxy"};

static const char *const trust_variables[] = {
    "SSL_CERT_FILE",        "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",     "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",       "PIP_CERT",           "CARGO_HTTP_CAINFO",  "npm_config_cafile",
    "AWS_CA_BUNDLE",        "DENO_CERT",          "BUNDLE_SSL_CA_CERT", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "CODEX_CA_CERTIFICATE",
};

static status set(json_t *variables, const char *name, const char *value) {
    return json_object_set_new(variables, name, json_string_nocheck(value)) ? failure_memory() : STATUS_OK;
}

static status set_proxy(json_t *variables, const char *proxy) {
    char url[128];
    text_format(url, sizeof url, "http://%s", proxy);
    for (size_t i = 0; i < COUNT(proxy_variables); i++)
        TRY(set(variables, proxy_variables[i], url));
    // Python's httpx fails at start-up on brackets or a range here.
    TRY(set(variables, "NO_PROXY", "localhost,127.0.0.1,::1"));
    TRY(set(variables, "no_proxy", "localhost,127.0.0.1,::1"));
    return set(variables, "NODE_USE_ENV_PROXY", "1");
}

status client_variables_make(const client_setup *setup, json_t **out) {
    OWNED(json_decref) json_t *variables = json_object();
    TRY(set_proxy(variables, setup->proxy));
    file_path bundle;
    TRY(trust_bundle_write(setup->home, setup->ca_certificate, trust_variables, COUNT(trust_variables),
                           &bundle));
    for (size_t i = 0; i < COUNT(trust_variables); i++)
        TRY(set(variables, trust_variables[i], bundle.text));
    for (size_t i = 0; i < setup->secrets->count; i++)
        TRY(set(variables, setup->secrets->items[i].name, setup->secrets->items[i].standin));
    *out = TAKE(variables);
    return STATUS_OK;
}
