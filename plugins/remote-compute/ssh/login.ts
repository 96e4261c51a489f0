// What runs on a target before a script does: the profiles of a login shell, and then the target's `setup`.

/** A script that is cut off lacks its NUL, and never runs. */
const runScript = `-c 'IFS= read -r -d "" script && eval "$script"'`

/** The account's shell may be csh or fish, so it sees only this. The profiles are read below, with stdin out of their reach. */
export const bootstrap = `bash --login --noprofile --norc ${runScript}`

const readProfiles = `# Where people cannot change their shell, a profile ends in "exec zsh".
exec() { :; }
IFS=: read -r -a earlier_path <<<"$PATH"
[ ! -r /etc/profile ] || . /etc/profile
# Debian's starts PATH afresh, without what sshd and the account's own shell had added.
dropped=
for folder in "\${earlier_path[@]}"; do case :$PATH: in *:"$folder":*) ;; *) dropped+=$folder: ;; esac; done
PATH=$dropped$PATH
for profile in ~/.bash_profile ~/.bash_login ~/.profile; do [ ! -r "$profile" ] || { . "$profile"; break; }; done
unset -f exec
set +eu`

// A failed "module load" would leave the job another version of its program. What a sourced file ignores is its own affair.
const stopAtFailure = `trap '[ -n "\${BASH_SOURCE-}" ] || { echo "A line of the setup failed." >&2; exit 1; }' ERR`

/**
 * What to send to `bootstrap`, ahead of the script's own stdin. The script gets a new shell, which inherits what was
 * exported, and none of the login's options, aliases and traps.
 */
export function afterLogin(setup: string, script: string): string {
  return `{
${readProfiles}
} </dev/null
${stopAtFailure}
{ :
${setup}
} </dev/null
exec "$BASH" --norc ${runScript}\0${script}\0`
}
