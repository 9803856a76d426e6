const ours = '^(gdbmi|protocol|common|main|renderer|test|bench|scripts)/';
const electron = '(^|/)node_modules/electron/|^electron$';
const rule = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    rule('gdbmi-stands-alone', { path: '^gdbmi/' }, { path: ours, pathNot: '^gdbmi/' }),
    rule('protocol-stands-alone', { path: '^protocol/' }, { path: ours, pathNot: '^protocol/' }),
    rule(
      'renderer-sees-only-protocol',
      { path: '^renderer/' },
      { path: ours, pathNot: '^(renderer|protocol|common)/' },
    ),
    rule(
      'main-sees-only-protocol-and-gdbmi',
      { path: '^main/' },
      { path: ours, pathNot: '^(main|protocol|common|gdbmi)/' },
    ),
    rule('engine-knows-no-client', { path: '^main/engine/' }, { path: '^main/(app|cli)/' }),
    rule('electron-only-in-app', { pathNot: '^main/app/' }, { path: electron }),
    rule('no-node-in-the-page', { path: '^(renderer|protocol|common)/' }, { dependencyTypes: ['core'] }),
    rule('only-hosts-spawn', { path: '^main/engine/', pathNot: '^main/engine/hosts/' }, { path: '^child_process$' }),
    rule(
      'panels-stand-apart',
      { path: '^renderer/panels/([^/]+)/' },
      { path: '^renderer/panels/', pathNot: '^renderer/panels/$1/' },
    ),
    rule('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'default'] },
  },
};
