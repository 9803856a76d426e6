import { RESULT_NAMES } from './result-names';

/** The values of cudaError_t that are not named after the driver's result of their number. */
const OWN_NAMES: Record<number, string> = {
  2: 'MemoryAllocation',
  3: 'InitializationError',
  4: 'CudartUnloading',
  9: 'InvalidConfiguration',
  12: 'InvalidPitchValue',
  13: 'InvalidSymbol',
  16: 'InvalidHostPointer',
  17: 'InvalidDevicePointer',
  18: 'InvalidTexture',
  20: 'InvalidChannelDescriptor',
  21: 'InvalidMemcpyDirection',
  26: 'InvalidFilterSetting',
  27: 'InvalidNormSetting',
  35: 'InsufficientDriver',
  37: 'InvalidSurface',
  43: 'DuplicateVariableName',
  46: 'DevicesUnavailable',
  49: 'IncompatibleDriverContext',
  52: 'MissingConfiguration',
  98: 'InvalidDeviceFunction',
  127: 'StartupFailure',
  200: 'InvalidKernelImage',
  201: 'DeviceUninitialized',
  205: 'MapBufferObjectFailed',
  206: 'UnmapBufferObjectFailed',
  209: 'NoKernelImageForDevice',
  214: 'ECCUncorrectable',
  216: 'DeviceAlreadyInUse',
  225: 'UnsupportedDevSideSync',
  400: 'InvalidResourceHandle',
  500: 'SymbolNotFound',
  708: 'SetOnActiveProcess',
  719: 'LaunchFailure',
};

const camelCase = (name: string) => name.toLowerCase().replace(/(?:^|_)(.)/g, (_, first) => first.toUpperCase());

/** Such as `cudaErrorInvalidSymbol`. A test holds the names against driver_types.h. */
export function runtimeErrorName(code: number): string | undefined {
  const name = OWN_NAMES[code] ?? camelCase(RESULT_NAMES[code] ?? '');
  return name ? `cudaError${name}` : undefined;
}
