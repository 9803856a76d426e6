const ours = '^(gdbmi|protocol|common|main|renderer|test|bench|scripts)/';
const electron = '(^|/)node_modules/electron/|^electron$';
const rule = (name, from, to) => ({ name, severity: 'error', from, to });
const seesOnly = (name, folder, others = []) =>
  rule(name, { path: `^${folder}/` }, { path: ours, pathNot: `^(${[folder, ...others].join('|')})/` });

/** From the top. A file imports its own layer and those below. The last is the rest: model/, hosts/ and small helpers. */
const layers = {
  entry: '(index[.]ts|features[.]ts|start/)',
  diagnose: 'diagnose/',
  'inspect-and-record': '(inspect|record)/',
  control: '(control/|engine[.]ts)',
  workspace: 'workspace/',
  backends: 'backends/',
  expression: 'expression/',
};
const inEngine = (patterns) => `^main/engine/(${patterns.join('|')})`;
const layerRules = Object.keys(layers).map((name, at) => {
  const above = Object.values(layers).slice(0, at + 1);
  return rule(
    `nothing-below-imports-${name}`,
    { path: '^main/engine/', pathNot: inEngine(above) },
    { path: inEngine([layers[name]]) },
  );
});

module.exports = {
  forbidden: [
    seesOnly('gdbmi-stands-alone', 'gdbmi'),
    seesOnly('protocol-stands-alone', 'protocol'),
    seesOnly('common-sees-only-protocol', 'common', ['protocol']),
    seesOnly('renderer-sees-no-main', 'renderer', ['common', 'protocol']),
    seesOnly('main-sees-no-renderer', 'main', ['common', 'protocol', 'gdbmi']),
    rule(
      'only-the-cuda-gdb-backend-speaks-mi',
      { path: '^main/', pathNot: '^main/engine/backends/cuda-gdb/' },
      { path: '^gdbmi/' },
    ),
    rule(
      'clients-use-one-entry',
      { path: '^main/', pathNot: '^main/engine/' },
      { path: '^main/engine/', pathNot: '^main/engine/index[.]ts$' },
    ),
    rule('engine-knows-no-client', { path: '^main/engine/' }, { path: '^main/(app|cli)/' }),
    ...layerRules,
    rule('electron-only-in-app', { pathNot: '^main/app/' }, { path: electron }),
    rule('no-node-in-the-page', { path: '^(renderer|protocol|common)/' }, { dependencyTypes: ['core'] }),
    rule('only-hosts-spawn', { path: '^main/engine/', pathNot: '^main/engine/hosts/' }, { path: '^child_process$' }),
    rule(
      'panels-stand-apart',
      { path: '^renderer/panels/([^/]+)/' },
      { path: '^renderer/panels/', pathNot: '^renderer/panels/$1/' },
    ),
    rule('no-cycles', {}, { circular: true }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'default'] },
  },
};
