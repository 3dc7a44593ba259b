# A fresh server: a user with sudo, and apt and pip pointed at the lab's mirror. $1 is the Debian release.
useradd --create-home --shell /bin/bash admin
echo 'admin ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/admin

echo "deb [trusted=yes] http://mirror.lab.internal/debian/$1 ./" > /etc/apt/sources.list
cat > /etc/pip.conf <<END
[global]
no-index = true
find-links = http://mirror.lab.internal/wheels/
trusted-host = mirror.lab.internal
END

# These would act on the kernel or the console, which belong to the machine, or start work at random times.
systemctl mask systemd-binfmt.service systemd-modules-load.service systemd-sysctl.service \
    proc-sys-fs-binfmt_misc.automount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
    console-getty.service getty.target apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer fstrim.timer
: > /etc/machine-id
