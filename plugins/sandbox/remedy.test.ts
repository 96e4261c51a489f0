import { expect, test } from 'vitest'
import { remedyFor } from './remedy.ts'

const remedy = (files: Record<string, string>, program?: string) =>
  remedyFor({ platform: 'linux', program, read: (path) => files[path] })

test.each([
  ['ID=ubuntu\nID_LIKE=debian', 'sudo apt install bubblewrap'],
  ['NAME="Research Linux"\nID="rocky"\nID_LIKE="rhel centos fedora"', 'sudo dnf install bubblewrap'],
  ['ID=manjaro\nID_LIKE=arch', 'sudo pacman -S bubblewrap'],
  ['NAME="Research Linux"\nID=other', 'Install it with: conda install -c conda-forge bubblewrap'],
])('a missing bubblewrap is installed in the way of %j', (release, command) => {
  expect(remedy({ '/etc/os-release': release })).toContain(command)
})

test.each([
  [
    '/proc/sys/kernel/apparmor_restrict_unprivileged_userns',
    '1',
    'apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict',
  ],
  ['/proc/sys/kernel/unprivileged_userns_clone', '0', 'kernel.unprivileged_userns_clone=1'],
  ['/proc/sys/user/max_user_namespaces', '0', 'user.max_user_namespaces=15000'],
  ['/.dockerenv', '', '--security-opt seccomp=unconfined'],
  ['/proc/sys/kernel/osrelease', '4.4.0-19041-Microsoft', 'wsl --set-version'],
  ['/proc/sys/kernel/apparmor_restrict_unprivileged_userns', '0', '/usr/bin/bwrap --unshare-all'],
])('one that is blocked where %s is %j gets its own remedy', (path, content, command) => {
  expect(remedy({ [path]: content }, '/usr/bin/bwrap')).toContain(command)
})
