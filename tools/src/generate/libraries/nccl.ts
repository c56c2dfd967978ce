import type { LibraryHeaders } from '../library.ts';

const folder = 'packages/nccl/src/generated';

export const nccl: LibraryHeaders = {
  header: 'nccl.h',
  tables: [{ file: `${folder}/nccl-interface.ts`, name: 'ncclInterface', functions: /^nccl[A-Z]/ }],
  constants: {
    file: `${folder}/nccl-constants.ts`,
    enums: /^nccl(?!RedOp_dummy)/,
    macros: /^NCCL_(API_MAGIC|CONFIG_UNDEF_INT|CTA_|REVOKE_|SHRINK_|SPLIT_|UNIQUE_ID_|WIN_)/,
    structs: { ncclConfig_t: ['size', 'magic', 'version', 'blocking'] },
  },
};
