# Opens the relay's sockets and reports that the container is ready, then becomes the relay.
# Node takes as long to start as the rest of a launch; meanwhile connections wait in the queues.
#
# usage: listen.pl UID CONFIG COMMAND...
my ($uid, $config, @command) = @ARGV;
# Linux's numbers, since loading the Socket module would take longer than all of this.
my ($unix, $internet, $stream) = (1, 2, 1);
$^F = 1 << 20;    # descriptors up to this one survive exec

my @sockets;
while ($config =~ /"(port|path)":"?([^",}]+)/g) {
    my ($is_port, $place) = ($1 eq "port", $2);
    my $address = $is_port ? pack("S n C4 x8", $internet, $place, 127, 0, 0, 1) : pack("S Z108", $unix, $place);
    my $socket;
    socket($socket, $is_port ? $internet : $unix, $stream, 0) && bind($socket, $address) && listen($socket, 511)
        or die "clause: listen $place ($!)\n";
    chown $uid, -1, $place unless $is_port;
    push @sockets, $socket;
}
sysread STDIN, my $greeting, 64 or exit;
syswrite STDOUT, "ready relay\n";
$ENV{CLAUSE_SOCKETS} = "[" . join(",", map { fileno $_ } @sockets) . "]";
exec @command;
