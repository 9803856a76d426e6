// For `kernel<<<>>>`, nvcc makes a host function with the kernel's own name and line, which calls a stub.

/** Makes "void ns::matmul<16>(Matrix)" "matmul". */
export const bareName = (name: string) =>
  /(\w+)\s*(?:[<(]|$)/.exec(name.replaceAll('(anonymous namespace)', ''))?.[1] ?? name;

export const isLaunchStub = (name = '') => /__device_stub_|^device_stub_/.test(name);

/** Whether a host function is the one with the kernel's name, given its callee. If so, its caller launched. */
export function standsForKernel(name: string | undefined, callee: string | undefined): boolean {
  if (!name || !callee || !isLaunchStub(callee)) return false;
  const bare = bareName(name);
  return callee.includes(`${bare.length}${bare}`) || bareName(callee).endsWith(`stub_${bare}`);
}
