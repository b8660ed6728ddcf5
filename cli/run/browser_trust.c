#include "cli/run/browser_trust.h"

#include "base/os/child.h"
#include "base/os/sealed_file.h"
#include "run/store/project_store.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define CERTUTIL "/usr/bin/certutil"

static status run_certutil(slice certificate, const char *folder) {
    CLEANUP(descriptor_close) int input = -1;
    file_path database;
    TRY(sealed_file_make(certificate, &input));
    TRY(file_make_folders(folder));
    TRY(file_path_format(&database, "sql:%s", folder));
    const char *words[] = {CERTUTIL, "-A", "-a", "-n", "stile", "-t", "C,,", "-d", database.text, NULL};
    pid_t child = child_spawn(CERTUTIL, (char **)words, (char *[]){NULL},
                              &(child_options){CHILD_DESCRIPTORS(input, CHILD_NULL, CHILD_NULL),
                                               .group = CHILD_IN_OWN_SESSION, .dies_with_parent = true});
    return child < 0 || child_wait(child) ? failure(STATUS_SYSTEM, CERTUTIL " failed") : STATUS_OK;
}

// Once for each CA.
static status make_database(slice certificate, const char *folder) {
    file_path draft;
    CLEANUP(descriptor_close) int lock = -1;
    TRY(file_lock(folder, &lock));
    TRY(file_path_format(&draft, "%s.draft", folder));
    if (access(folder, F_OK) == 0)
        return STATUS_OK;
    TRY(tree_remove(AT_FDCWD, draft.text));
    TRY(run_certutil(certificate, draft.text));
    return rename(draft.text, folder) < 0 ? failure_errno("cannot make %s", folder) : STATUS_OK;
}

status browser_trust_supply(const home *where, slice ca_certificate, file_plan *files) {
    static const char *const names[] = {"cert9.db", "key4.db"};
    if (access(CERTUTIL, X_OK) < 0)
        return STATUS_OK;
    OWNED(free) char *text = text_copy(ca_certificate);
    file_path folder, path;
    TRY(text ? file_path_format(&folder, "%s/trust/%s.nss", where->state.text, store_key_of(text).text)
             : failure_memory());
    TRY(make_database(ca_certificate, folder.text));
    for (size_t i = 0; i < COUNT(names); i++) {
        CLEANUP(buffer_free) buffer contents = {0};
        TRY(file_path_format(&path, "%s/%s", folder.text, names[i]));
        TRY(file_read(path.text, &contents));
        TRY(file_path_format(&path, ".pki/nssdb/%s", names[i]));
        TRY(file_plan_supply(files, path.text, buffer_view(&contents)));
    }
    return STATUS_OK;
}
