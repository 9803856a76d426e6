<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-nvcudmp">
    <comment>CUDA GPU core dump</comment>
    <icon name="warplens"/>
    <glob pattern="*.nvcudmp"/>
    <glob pattern="*.nvcudmp.gz"/>
    <glob pattern="*.nvcudmp.xz"/>
    <glob pattern="*.nvcudmp.zst"/>
  </mime-type>
</mime-info>
