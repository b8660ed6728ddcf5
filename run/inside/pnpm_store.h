// pnpm leaves its usual store when it cannot make hard links from there to the project, as it cannot across
// the sandbox's mounts. It then refuses a node_modules that was installed outside, and the owner's pnpm
// refuses one that was installed inside. A store that is named is used anyway.
#pragma once

// In a pnpm project whose settings name no store, names the usual one in this process's environment. It reads
// the project's files, so it is for the sandbox.
void pnpm_store_keep(void);
