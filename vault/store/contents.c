#include "vault/store/contents.h"

#include "vault/keys/key_source.h"
#include "vault/secret/members.h"
#include "vault/store/certificate.h"

status contents_make(vault_contents *out) {
    TRY(certificate_make_ca(&out->ca_key, &out->ca_certificate));
    return key_generate(&out->audit_key);
}

status contents_parse(slice text, vault_contents *out) {
    OWNED(json_decref) json_t *object = NULL;
    TRY(json_parse(text, &object));
    TRY(members_check(object, "secrets,ca_key,ca_certificate,audit_key,notes"));
    out->notes = json_incref(json_object_get(object, "notes"));
    TRY(secret_list_from_json(json_object_get(object, "secrets"), &out->secrets));
    TRY(member_to_value(json_object_get(object, "ca_key"), &out->ca_key));
    TRY(member_to_value(json_object_get(object, "audit_key"), &out->audit_key));
    const char *certificate = json_string_value(json_object_get(object, "ca_certificate"));
    return certificate ? member_copy_text(certificate, &out->ca_certificate) : members_malformed("its CA");
}

status contents_write(const vault_contents *self, buffer *out) {
    json_t *secrets = NULL;
    TRY(secret_list_to_json(&self->secrets, &secrets));
    OWNED(json_decref)
    json_t *object = json_pack("{so so ss so sO*}", "secrets", secrets, "ca_key",
                               member_from_value(self->ca_key), "ca_certificate", self->ca_certificate,
                               "audit_key", member_from_value(self->audit_key), "notes", self->notes);
    return json_write(object, out);
}

void contents_free(vault_contents *self) {
    secret_list_free(&self->secrets);
    secret_value_free(self->ca_key);
    free(self->ca_certificate);
    secret_value_free(self->audit_key);
    json_decref(self->notes);
    *self = (vault_contents){0};
}
