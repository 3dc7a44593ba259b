# Installs packages while an image is built, when there is no mirror yet, and leaves no trace of that source.
set -eu
echo 'deb [trusted=yes] file:/mnt/packages ./' > /tmp/packages.list
apt='apt-get -o Dir::Etc::SourceList=/tmp/packages.list -o APT::Sandbox::User=root'
$apt update
DEBIAN_FRONTEND=noninteractive $apt install --yes --no-install-recommends "$@"
rm -rf /tmp/packages.list /var/lib/apt/lists/*
