import { END_TREE } from '../process-tree';

/**
 * All that runs on the other machine: one `sh` that reads our commands from its standard input, and coreutils.
 *
 * Its output is frames: any bytes, then `MARK CHANNEL STATUS\n`, where MARK is random for each connection. Jobs run side
 * by side and take turns at the output, holding the one token in the pipe on descriptor 8. A job that is killed with
 * the token would silence all, so only the commands that jobs start are ever killed.
 *
 * Names start with `wl_`, since assigning to a variable of the user's would change it for their program.
 */

/** Silence for this long makes the far side end everything, so that a dead network does not keep a GPU busy. */
const ABANDON_SECONDS = 120;

/** Ends what is left when descriptor 7 closes or falls silent. cuda-gdb first gets the end of its input, to detach. */
const JANITOR = `${END_TREE}
while [ -n "$(timeout ${ABANDON_SECONDS} head -c 1)" ]; do :; done
for file in "$1"/*.pid; do [ -e "\${file%pid}spared" ] || { read -r pid <"$file" && wl_end "$pid"; }; done
for feed in "$1"/*.feed; do [ -p "$feed" ] && { cat "\${feed%feed}spared"; echo; } 1<>"$feed"; done
for second in 1 2 3 4 5 6 7 8 9 10; do ls "$1"/*.pid >/dev/null && sleep 1 || break; done
for file in "$1"/*.pid; do read -r pid <"$file" && wl_end "$pid"; done
rm -rf "$1" "$1".*`;

export const farSide = (mark: string) => String.raw`
wl_refuse() { echo "warplens: $1" >&2; exit 1; }
[ -t 0 ] && wl_refuse 'the command opens a terminal'
for wl_tool in base64 cat dd head mkfifo mktemp realpath stat timeout; do
  command -v $wl_tool >/dev/null || wl_refuse "there is no $wl_tool, which is part of coreutils"
done
wl_timeout=$(command -v timeout)
wl_root=
for wl_parent in "$TMPDIR" /tmp /var/tmp /dev/shm; do
  case $wl_parent in ''|[!/]*|*[!A-Za-z0-9_./+-]*) continue;; esac
  wl_root=$(mktemp -d "$wl_parent/warplens-XXXXXX" 2>/dev/null) && break
done
[ -n "$wl_root" ] && mkfifo $wl_root/lock $wl_root/pulse || wl_refuse 'no temporary folder can be made'
exec 2>/dev/null 8<>$wl_root/lock
echo >&8
trap '' PIPE
timeout 0 sh -c '${JANITOR}' janitor $wl_root <$wl_root/pulse &
exec 7>$wl_root/pulse

wl_say() {
  wl_channel=$1
  shift
  read -r wl_token <&8
  "$@"
  printf '%s %s %s\n' ${mark} $wl_channel $?
  echo >&8
}

wl_job() { (exec 7>&-; "$@") & }

# The output is text and the work may be slow, so it is done before taking the token.
wl_ask() {
  wl_id=$1
  shift
  wl_text=$("$@" 2>&1; wl_status=$?; echo .; exit $wl_status)
  wl_say $wl_id wl_print $? "${'$'}{wl_text%.}"
}
wl_print() { printf %s "$2"; return $1; }

wl_read() {
  if [ ! -e "$2" ]; then wl_say $1 wl_print 2 'no such file or directory'
  elif [ ! -f "$2" ]; then wl_say $1 wl_print 1 'it is not a file'
  elif [ ! -r "$2" ]; then wl_say $1 wl_print 1 'permission denied'
  else wl_say $1 dd if="$2" bs=64K skip=$3 count=$4 iflag=skip_bytes,count_bytes,fullblock
  fi
}
wl_stat() { stat -L -c '%f %s %.3Y' -- "$1" && { [ ! -x "$1" ] || echo executable; }; }
wl_list() { cd -- "$1" && for wl_name in * .*; do [ ! -e "$wl_name" ] && [ ! -h "$wl_name" ] || printf '%s/' "$wl_name"; done; }
wl_write() { printf %s "$3" | base64 -d | dd of="$1" bs=64K seek=$2 oflag=seek_bytes status=none; }

# Waits for one byte without the token, then sends it and all that is behind it. sh drops a NUL; dd's count shows it.
wl_pump() {
  export LC_ALL=C
  while wl_first=$(dd bs=1 count=1 2>&1); do
    case $wl_first in 0+0*) break;; esac
    [ ! -e $wl_root/$1.closed ] || break
    wl_say $1 wl_burst $wl_root/$1 "${'$'}{wl_first%%1+0 records in*}"
  done <$wl_root/$1
  wl_say $1.end :
}
wl_close() { true >$wl_root/$1.closed; }
wl_burst() {
  if [ -n "$2" ]; then printf %s "$2"; else printf '\0'; fi
  dd if=$1 iflag=nonblock bs=1M count=1
}

# Stands between the main shell, which must never block, and a process that may not be reading.
wl_feed() {
  while IFS= read -r wl_line <&4; do
    case $wl_line in
      '') break;;
      '\') wl_say $1.fed : >&5;;
      *) printf %b "$wl_line";;
    esac
  done 5>&1 >$wl_root/$1.in
}
wl_input() { [ ! -p $wl_root/$1.feed ] || printf '%s\n' "$2" 1<>$wl_root/$1.feed; }

wl_spare() { printf %s "$2" >$wl_root/$1.spared; }
wl_start() {
  if mkfifo $wl_root/$1.feed $wl_root/$1.in $wl_root/$1.out $wl_root/$1.err
  then wl_job wl_supervise "$@" 4<>$wl_root/$1.feed
  else wl_job wl_say $1.exit wl_print 126 ''
  fi
}
wl_supervise() {
  wl_base=$wl_root/$1
  wl_feed $1 &
  wl_pump $1.out &
  wl_pump $1.err &
  (trap - PIPE; eval "$2") <$wl_base.in >$wl_base.out 2>$wl_base.err 4<&- 8<&- &
  echo $! >$wl_base.pid
  wl_say $1.started :
  wait $!
  wl_status=$?
  rm -f $wl_base.pid
  wl_own=
  read -r wl_own <$wl_base.own
  wl_say $1.exit wl_print $wl_status "$wl_own"
  echo >&4
  wait
  rm -f $wl_base.*
}
${END_TREE}
wl_kill() { read -r wl_pid <$wl_root/$1.pid && wl_end $wl_pid; }

wl_pulse() { printf . >&7; jobs >/dev/null; wl_job wl_say pulse :; }
wl_hello() { printf '%s\0' "$wl_root" "$PWD"; cat /proc/$$/environ; }
wl_say login :
wl_say hello wl_hello
`;
