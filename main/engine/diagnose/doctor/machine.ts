import { WarplensError } from '../../../../protocol/errors';
import type { Host } from '../../hosts/host';
import { runScript } from '../../hosts/run';

export interface Gpu {
  name: string;
  /** 90 for sm_90. Old drivers do not say. */
  arch?: number;
  freeMiB?: number;
  totalMiB?: number;
  drivesDisplay: boolean;
}

/** What a machine offers for debugging GPU code, apart from cuda-gdb itself. */
export interface Machine {
  gpus: Gpu[];
  driverVersion?: string;
  /** The newest CUDA that the driver supports. */
  driverCuda?: string;
  /** What nvidia-smi said, if it is there and failed. */
  smiFailure?: string;
  /** Real paths, which end in the driver's version. */
  libcuda?: string;
  backEnd?: string;
  toolkit?: string;
  /** Set under WSL: the registry's EnableInterface, or `unknown` if the registry cannot be asked. */
  wsl?: 'on' | 'off' | 'unknown';
  ptraceScope?: number;
  root: boolean;
}

export const WSL_KEY = 'HKLM\\SOFTWARE\\NVIDIA Corporation\\GPUDebugger';

/** One round trip. Each part begins with a line "@NAME". */
const PROBE = `part() { printf '\\n@%s\\n' "$1"; }
library() {
  { printf '%s\\n' "$LD_LIBRARY_PATH" | tr : '\\n' | sed "/./!d; s|$|/$1|"
    /sbin/ldconfig -p | sed -n "s|^[[:space:]]*$1 (.*64.*=> ||p"
    echo "$2/$1"
  } | while read -r path; do [ -f "$path" ] && readlink -f "$path" && break; done
}
PATH=$PATH:/usr/lib/wsl/lib:/usr/local/nvidia/bin:$CUDA_HOME/bin:/usr/local/cuda/bin
driver=$(library libcuda.so.1 /usr/lib/wsl/lib)
part libcuda; echo "$driver"
part backEnd; library libcudadebugger.so.1 "$(dirname "$driver")"
part ptrace; cat /proc/sys/kernel/yama/ptrace_scope
part user; id -u
part nvcc; nvcc --version
if [ -n "$WSL_DISTRO_NAME" ] || [ -e /dev/dxg ]; then
  part wsl
  PATH=$PATH:/mnt/c/Windows/System32
  reg.exe query "$1" /v EnableInterface; echo "status $?"
fi
if command -v nvidia-smi >/dev/null; then
  part gpus; nvidia-smi --format=csv,noheader,nounits \\
    --query-gpu=driver_version,compute_cap,memory.free,memory.total,display_active,name 2>&1
  part smi; nvidia-smi | head -n 5
fi`;

export async function probeMachine(host: Host, signal?: AbortSignal): Promise<Machine> {
  const { stdout, stderr, timedOut } = await runScript(host, PROBE, [WSL_KEY], { signal, timeoutMs: 20_000 });
  const parts = new Map(
    stdout.split('\n@').map((part) => [part.split('\n', 1)[0], part.replace(/^.*\n?/, '').trim()] as const),
  );
  if (!parts.has('user'))
    throw new WarplensError(
      'refused',
      `The GPU set-up of ${host.label} cannot be checked.`,
      'It needs /bin/sh.',
      stderr,
    );
  const smi = parts.get('gpus');
  const rows = (smi ?? '')
    .split('\n')
    .map((line) => line.split(', '))
    .filter((row) => row.length >= 6);
  const smiFailure =
    smi === undefined || rows.length > 0 ? undefined : smi || (timedOut ? 'It hangs.' : 'It lists no GPU.');
  const libcuda = parts.get('libcuda') || undefined;
  return {
    gpus: rows.map(([, capability, free, total, display, ...name]) => ({
      name: name.join(', '),
      arch: numberIn(capability?.replace('.', '')),
      freeMiB: numberIn(free),
      totalMiB: numberIn(total),
      drivesDisplay: display === 'Enabled',
    })),
    driverVersion: rows[0]?.[0] ?? versionOfLibrary(libcuda),
    driverCuda: /CUDA (?:UMD )?Version: *(\d+\.\d+)/.exec(parts.get('smi') ?? '')?.[1],
    smiFailure,
    libcuda,
    backEnd: parts.get('backEnd') || undefined,
    toolkit: /release (\d+\.\d+)/.exec(parts.get('nvcc') ?? '')?.[1],
    wsl: wslSetting(parts.get('wsl')),
    ptraceScope: numberIn(parts.get('ptrace')),
    root: parts.get('user') === '0',
  };
}

export const versionOfLibrary = (path: string | undefined) => /\.so\.(\d{3}\.[\d.]+)$/.exec(path ?? '')?.[1];

const numberIn = (text: string | undefined) => (text && /^\d+$/.test(text) ? Number(text) : undefined);

/** reg.exe ends with 1 when the value is not there. */
function wslSetting(answer: string | undefined): Machine['wsl'] {
  if (answer === undefined) return undefined;
  if (/REG_DWORD\s+0x0*[1-9a-f]/.test(answer)) return 'on';
  return /status [01]$/.test(answer) ? 'off' : 'unknown';
}
