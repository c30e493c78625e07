"""Where apt-mirror applies, for the boot script and the agent alike."""

# Under /etc/apt. The first archive in the first of these that has one is the distribution's.
SOURCES = ("sources.list.d/ubuntu.sources", "sources.list.d/debian.sources", "sources.list")
# Its suites are in Ubuntu's main archive too, and so in any mirror. Debian's are not.
UBUNTU_SECURITY = "http://security.ubuntu.com/ubuntu"
