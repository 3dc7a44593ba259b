# The programs of the mirror and of the certificate authority. Each of the two enables its own units.
sh /mnt/setup/install.sh dnsmasq-base docker-registry netcat-openbsd pebble
systemctl disable docker-registry.service ssh.service
