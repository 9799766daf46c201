//go:build unix

package servers

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Postgres starts one with the given settings, such as -cfsync=off.
func Postgres(settings ...string) (*Server, error) {
	s, err := newServer("postgres")
	if err != nil {
		return nil, err
	}
	return s.startPostgres(settings, "initdb", "-D", "data", "-U", "brisk", "-A", "trust", "-E", "UTF8", "--locale", "C",
		"--no-sync")
}

// Standby starts a copy of a PostgreSQL server that follows it.
func Standby(primary *Server, settings ...string) (*Server, error) {
	s, err := newServer("standby")
	if err != nil {
		return nil, err
	}
	return s.startPostgres(settings, "pg_basebackup", "-D", "data", "-d", primary.URL, "--write-recovery-conf",
		"--checkpoint", "fast", "--no-sync")
}

// Follow makes a PostgreSQL server that is not running a standby of another, from its next start.
func (s *Server) Follow(primary *Server) error {
	if err := os.RemoveAll(s.file("data")); err != nil {
		return err
	}
	return run(s.unprivileged("pg_basebackup", "-D", "data", "-d", primary.URL, "--write-recovery-conf", "--checkpoint",
		"fast", "--no-sync"))
}

// nobody is the user of the programs that refuse to run as root.
const nobody = 65534

func (s *Server) unprivileged(name string, args ...string) *exec.Cmd {
	command := exec.Command(Program(name), args...)
	command.Dir = s.folder
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

func (s *Server) giveAway() error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(s.folder, nobody, nobody)
}

// PgBouncer starts the given program before a PostgreSQL server at host:port, with more settings for its one
// database and more lines for its config.
func PgBouncer(program, postgres, database string, lines ...string) (*Server, error) {
	s, err := newServer("pgbouncer")
	if err != nil {
		return nil, err
	}
	host, port, _ := strings.Cut(postgres, ":")
	config := fmt.Sprintf("[databases]\npostgres = host=%s port=%s user=brisk %s\n[pgbouncer]\nlisten_addr = "+
		"127.0.0.1\nlisten_port = %s\n"+
		"unix_socket_dir =\nauth_type = any\n%s\n", host, port, database, s.port(), strings.Join(lines, "\n"))
	s.URL = "postgres://brisk@" + s.Address + "/postgres?sslmode=disable"
	s.newCommand = func() *exec.Cmd { return s.unprivileged(program, "config.ini") }
	s.isReady = s.isPostgresReady
	return s.started(errors.Join(s.giveAway(), os.WriteFile(s.file("config.ini"), []byte(config), 0o644)))
}

func (s *Server) isPostgresReady() bool {
	return run(s.unprivileged("pg_isready", "-h", "127.0.0.1", "-p", s.port(), "-U", "brisk", "-d", "postgres")) == nil
}

// startPostgres first has a program make the folder data.
func (s *Server) startPostgres(settings []string, program string, args ...string) (*Server, error) {
	s.URL = "postgres://brisk@" + s.Address + "/postgres?sslmode=disable"
	s.newCommand = func() *exec.Cmd {
		return s.unprivileged("postgres",
			append([]string{"-D", "data", "-p", s.port(), "-h", "127.0.0.1", "-k", "", "-N", "500"}, settings...)...)
	}
	s.isReady = s.isPostgresReady
	err := s.giveAway()
	if err == nil {
		err = run(s.unprivileged(program, args...))
	}
	return s.started(err)
}

// Valkey starts one that keeps nothing on disk, with more lines for its config.
func Valkey(lines ...string) (*Server, error) { return valkey(nil, lines) }

func valkey(args, lines []string) (*Server, error) {
	s, err := newServer("valkey")
	if err != nil {
		return nil, err
	}
	s.URL = "valkey://" + s.Address
	s.newCommand = func() *exec.Cmd {
		return exec.Command(Program("valkey-server"), append([]string{s.file("config")}, args...)...)
	}
	s.isReady = func() bool { return s.Ask("PING") == "PONG" }
	if args == nil {
		lines = append(lines, `save ""`, "repl-diskless-sync-delay 0", "cluster-port "+freePort())
	}
	return s.started(s.write("config", "bind 127.0.0.1\nport "+s.port()+"\n"+strings.Join(lines, "\n")))
}

// Ask returns a Valkey server's reply to a command.
func (s *Server) Ask(command ...string) string {
	reply, _ := exec.Command(Program("valkey-cli"), append([]string{"-p", s.port()}, command...)...).Output()
	return strings.TrimSpace(string(reply))
}

// Await returns once a Valkey server's reply has a text.
func (s *Server) Await(text string, command ...string) error {
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.Ask(command...),
		text); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%v never has %q", command, text)
		}
	}
	return nil
}

// Sentinel starts a primary, its replica, and a Sentinel, whose URL leads to the primary.
// It notices a failure within half a second.
func Sentinel() (primary, replica, sentinel *Server, err error) {
	primary, err = Valkey()
	if err == nil {
		replica, err = Valkey("replicaof 127.0.0.1 " + primary.port())
	}
	if err == nil {
		err = replica.Await("master_link_status:up", "INFO")
	}
	if err == nil {
		sentinel, err = valkey([]string{"--sentinel"}, []string{
			"sentinel monitor sales 127.0.0.1 " + primary.port() + " 1", "sentinel down-after-milliseconds sales 500",
			"sentinel failover-timeout sales 5000",
		})
	}
	if err == nil {
		sentinel.URL += "?master_set=sales"
		err = sentinel.Await("master-link-status\nok", "SENTINEL", "REPLICAS", "sales")
	}
	if err != nil {
		err = errors.Join(err, primary.Close(), replica.Close(), sentinel.Close())
	}
	return primary, replica, sentinel, err
}

// ValkeyCluster starts three primaries.
func ValkeyCluster() (nodes []*Server, err error) {
	create := []string{"--cluster-yes", "--cluster", "create"}
	for i := 0; i < 3 && err == nil; i++ {
		var node *Server
		node, err = Valkey("cluster-enabled yes")
		if err == nil {
			nodes = append(nodes, node)
			create = append(create, node.Address)
		}
	}
	if err == nil {
		err = run(exec.Command(Program("valkey-cli"), create...))
	}
	for i := 0; i < len(nodes) && err == nil; i++ {
		err = nodes[i].Await("cluster_state:ok", "CLUSTER", "INFO")
	}
	return nodes, err
}

// S3Keys is the environment for the S3 server.
var S3Keys = []string{"AWS_ACCESS_KEY_ID=brisk", "AWS_SECRET_ACCESS_KEY=brisk-secret", "AWS_EC2_METADATA_DISABLED=true"}

// S3 starts SeaweedFS, with a bucket. Its URL has %s for a folder.
func S3() (*Server, error) {
	s, err := newServer("s3")
	if err != nil {
		return nil, err
	}
	s.URL = "s3://brisk/%s?endpoint=http://" + s.Address
	filer := freePort()
	args := []string{
		"server", "-dir", s.folder, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.volumeSizeLimitMB", "256",
		"-volume.max", "64", "-volume.minFreeSpace", "0", "-master.telemetry=false",
		"-s3", "-s3.port", s.port(), "-s3.config", s.file("users.json"), "-s3.port.iceberg", "0", "-filer.port", filer,
		"-filer.localSocket", s.file("filer"), "-s3.localSocket", s.file("s3"),
	}
	for _, name := range []string{
		"master.port", "volume.port", "master.port.grpc", "volume.port.grpc", "filer.port.grpc", "s3.port.grpc",
	} {
		args = append(args, "-"+name, freePort())
	}
	s.newCommand = func() *exec.Cmd {
		c := exec.Command(Program("weed"), args...)
		c.Env = append(os.Environ(), "TMPDIR="+s.folder) // its logs go there
		return c
	}
	web := http.Client{Timeout: 5 * time.Second}
	status := func(method, url, body string) int {
		request, _ := http.NewRequest(method, url, strings.NewReader(body)) // the URL is sound
		response, err := web.Do(request)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	s.isReady = func() bool {
		return status(http.MethodGet, "http://"+s.Address, "") != 0 &&
			status(http.MethodPut, "http://127.0.0.1:"+filer+"/buckets/brisk/ready", "yes") == http.StatusCreated
	}
	return s.started(s.write("users.json",
		`{"identities": [{"name": "brisk", "credentials": [{"accessKey": "brisk", "secretKey": "brisk-secret"}], "actions": ["Admin", "Read", "Write", "List"]}]}`))
}
