const SYSTEM_SOURCE =
  /^\/usr\/(include|lib|lib64|src|local\/cuda[^/]*)\/|^\/opt\/cuda\/|\/targets\/[\w-]+\/include\/|tmpxft_|\/sysdeps\/|^\.\/(nptl|csu|stdlib|assert|libio|malloc|signal)\/|\/glibc-[^/]*\//;

/** Whether a source file is the user's own, not the toolkit's, the C library's or nvcc's scratch output. */
export const isUserSource = (file: string | undefined): file is string =>
  file !== undefined && !SYSTEM_SOURCE.test(file);
