# Used by `npm run package`, which also makes the .deb from the unpacked folder.
appId: dev.warplens.Warplens
productName: Warplens
artifactName: warplens-${version}-linux-${arch}.${ext}
directories:
  output: release
extraMetadata:
  main: dist/main/packaged.cjs
files:
  - dist/**
  - assets/**
  - LICENSE
  - "!dist/tests/**"
  # All else is bundled, or belongs to Electron's downloader.
  - "!node_modules/!(@lydell){,/**}"
# cuda-gdb and the debugged program read the demo and the tracer, and cannot look into an archive.
asar: false
npmRebuild: false
electronLanguages: [en-US]
afterPack: scripts/package/after-pack.mjs
publish: null
linux:
  target: [tar.gz, AppImage]
  executableName: warplens
  icon: assets/icon.png
  category: Development
  mimeTypes: [application/x-nvcudmp]
appImage:
  # The default turns the sandbox off.
  executableArgs: []
