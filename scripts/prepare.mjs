// npm runs this after `npm ci`, before packing, and in an install from git, where it may have installed nothing.
import { build, ensureModules } from './setup/index.mjs';
import { main } from './setup/shell.mjs';

await main(() => {
  ensureModules();
  build();
});
