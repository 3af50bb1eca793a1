# What the scripts of the .deb and the .rpm share. tools/package puts this at the top of each.
UNITS='salt-master.service salt-minion.service salt-api.service'
# An empty file for each unit to start or enable, from before the unpacking until after it.
NOTES=/run/rocksalt-package

has_systemd() {
  [ -d /run/systemd/system ]
}

# Also while the unit is masked, or its file is gone.
is_wanted_at_boot() {
  for link in /etc/systemd/system/*.wants/"$1"; do
    [ ! -L "$link" ] || return 0
  done
  return 1
}

note() {
  mkdir -p $NOTES && : >"$NOTES/$1.$2"
}

# Salt's packages make this user, and configs and trees name it.
prepare_machine() {
  getent group salt >/dev/null || groupadd --system salt
  getent passwd salt >/dev/null ||
    useradd --system --gid salt --no-create-home --home-dir /var/cache/salt --shell /usr/sbin/nologin salt
  mkdir -p /etc/salt/master.d /etc/salt/minion.d
}

# Debian's way to forbid that a package starts a service.
may_start() {
  [ ! -x /usr/sbin/policy-rc.d ] || { /usr/sbin/policy-rc.d "$1" restart || [ $? != 101 ]; }
}

# A daemon that fails to start is reported by systemctl, and must not leave the package half installed.
resume_services() {
  ! has_systemd || systemctl daemon-reload || :
  for unit in $UNITS; do
    [ ! -e "$NOTES/$unit.enable" ] || systemctl --quiet enable "$unit" || :
    has_systemd && may_start "$unit" || continue
    if [ -e "$NOTES/$unit.start" ] || systemctl --quiet is-active "$unit"; then
      systemctl restart "$unit" || :
    fi
  done
  rm -rf $NOTES
}

stop_services() {
  ! has_systemd || systemctl stop $UNITS || :
}
