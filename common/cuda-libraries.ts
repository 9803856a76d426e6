import type { Frame } from '../protocol/session';
import { baseName } from './paths';

const LIBRARIES: [RegExp, string][] = [
  [/^lib(cuda|cudadebugger|nvidia-[\w-]+)\.so/, 'the CUDA driver'],
  [/^libcudart\b/, 'the CUDA runtime'],
  [/^libcublas/, 'cuBLAS'],
  [/^libcufft/, 'cuFFT'],
  [/^libcudnn/, 'cuDNN'],
  [/^libcusparse/, 'cuSPARSE'],
  [/^libcusolver/, 'cuSOLVER'],
  [/^libcurand/, 'cuRAND'],
  [/^libcutensor/, 'cuTENSOR'],
  [/^libnccl/, 'NCCL'],
  [/^libnpp/, 'NPP'],
  [/^libnvrtc/, 'NVRTC'],
  [/^libnvjpeg/, 'nvJPEG'],
  [/^libnvinfer/, 'TensorRT'],
];

/** The name of the NVIDIA library that a frame is in, if it is in one. */
export const cudaLibraryOf = ({ library = '' }: Frame) =>
  LIBRARIES.find(([pattern]) => pattern.test(baseName(library)))?.[1];

/** NVIDIA's libraries are stripped, so only a function that was called from outside is sure to bear its own name. */
export const isNearestSymbol = (frame: Frame, caller: Frame | undefined) =>
  frame.function !== undefined &&
  !frame.file &&
  cudaLibraryOf(frame) !== undefined &&
  caller?.library === frame.library;
