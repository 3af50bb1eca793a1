# tools/package fills in the @WORDS@, and has laid the files out already.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none

Name: rocksalt
Version: @VERSION@
Release: @RELEASE@
Summary: SaltStack, rebuilt as one small program
License: Apache-2.0
Requires(posttrans): /usr/sbin/useradd, /usr/sbin/groupadd
Recommends: ca-certificates, logrotate
Suggests: git, python3, python3-pip
# Salt's packages have the release 0.
Provides: salt = @SALT@-0, salt-master = @SALT@-0, salt-minion = @SALT@-0, salt-api = @SALT@-0
Obsoletes: salt < 9999, salt-master < 9999, salt-minion < 9999, salt-api < 9999
Conflicts: salt-ssh, salt-syndic, salt-cloud

%description
The master, the minion and the commands of Salt @SALT@. It takes the place of
Salt's packages, and uses their config and keys where they are.

%install
cp -a "%{tree}/." "%{buildroot}"

# Salt's packages stop and disable their daemons as they go, which is between this script and the next.
%pre
@FUNCTIONS@
for unit in $UNITS; do
  ! is_wanted_at_boot "$unit" || note "$unit" enable
  ! { has_systemd && systemctl --quiet is-active "$unit"; } || note "$unit" start
done

%posttrans
@FUNCTIONS@
prepare_machine
resume_services

%preun
@FUNCTIONS@
# If Salt is taking our place, the units are its own by now.
if [ "$1" = 0 ] && [ "$(readlink /usr/bin/salt-call)" = rocksalt ]; then
  stop_services
  systemctl --quiet disable $UNITS || :
fi

%postun
@FUNCTIONS@
! has_systemd || systemctl daemon-reload || :

%files
/usr/bin/*
/usr/lib/systemd/system/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
%doc /usr/share/man/man1/*
%doc /usr/share/doc/rocksalt
%config(noreplace) /etc/logrotate.d/salt
# Claimed, but not brought: otherwise rpm would delete or rename them as Salt's packages go.
%ghost %config(noreplace) %verify(not mode user group) /etc/salt/master
%ghost %config(noreplace) %verify(not mode user group) /etc/salt/minion
