// Package stateserver runs real PostgreSQL and S3 servers on loopback, for tests of shared state.
package stateserver

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/starprov/starprov/internal/testenv/freeport"
	"github.com/starprov/starprov/internal/testenv/need"
)

// The credentials that the servers ask for, and what they hold from the start.
const (
	User     = "tester"
	Password = "hunter2-state-password"
	Bucket   = "states"
	Database = "postgres"
)

// Server is a running server.
type Server struct {
	// Address is its host and port, and Dir the folder of its data.
	Address, Dir string

	bin     string
	command func() *exec.Cmd
	ready   func(context.Context) error
	signal  syscall.Signal
	process *exec.Cmd
	exited  chan struct{}
	// litter is what the server makes outside Dir.
	litter []string
}

// PostgresURL returns the URL of a state on the PostgreSQL server at address.
func PostgresURL(address, name string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable&state=%s", User, Password, address, Database, name)
}

// S3URL returns the URL of a state on the S3 server at address.
func S3URL(address, name string) string {
	return fmt.Sprintf("s3://%s/%s?endpoint=http://%s", Bucket, name, address)
}

// S3Environment gives the AWS SDK the server's credentials, and keeps it from looking for others.
func S3Environment() map[string]string {
	return map[string]string{
		"AWS_ACCESS_KEY_ID": User, "AWS_SECRET_ACCESS_KEY": Password, "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

func prepare(t testing.TB, tool string) (*Server, error) {
	t.Helper()
	bin := need.Tool(t, tool+"/bin")
	dir, err := os.MkdirTemp("", "starprov-"+tool+"-")
	return &Server{Dir: dir, bin: bin}, err
}

// Program returns the path of a program that came with the server, such as psql.
func (s *Server) Program(name string) string { return filepath.Join(s.bin, name) }

// StartPostgres starts a new PostgreSQL cluster, which also has a socket in Dir.
func StartPostgres(t testing.TB) (*Server, error) {
	t.Helper()
	s, err := prepare(t, "postgresql")
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(s.Dir, 0o777); err != nil {
		return nil, err
	}
	initdb := exec.Command(s.Program("initdb"), "-D", "data", "-U", User, "--pwfile=password", "-A", "scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8")
	initdb.Dir = s.Dir
	initdb.SysProcAttr = attributes(true)
	runtime.LockOSThread() // as in Start
	defer runtime.UnlockOSThread()
	if err := os.WriteFile(filepath.Join(s.Dir, "password"), []byte(Password), 0o644); err != nil {
		return nil, err
	}
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	ports, err := freeport.Find(1)
	if err != nil {
		return nil, err
	}
	s.Address = "127.0.0.1:" + ports[0]
	s.signal = syscall.SIGQUIT
	s.command = func() *exec.Cmd {
		command := exec.Command(s.Program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", ports[0], "-k", s.Dir, "-F", "-c", "max_connections=200")
		command.SysProcAttr = attributes(true)
		return command
	}
	s.ready = func(ctx context.Context) error { return s.SQL(ctx, "SELECT") }
	return s, s.Start()
}

// SQL runs statements on a PostgreSQL server, and scans the one row of a query into results.
func (s *Server) SQL(ctx context.Context, statements string, results ...any) error {
	conn, err := pgx.Connect(ctx, strings.TrimSuffix(PostgresURL(s.Address, ""), "&state="))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if len(results) > 0 {
		return conn.QueryRow(ctx, statements).Scan(results...)
	}
	_, err = conn.Exec(ctx, statements)
	return err
}

// StartS3 starts a new SeaweedFS, with an empty Bucket. It takes unsigned requests too, for Request.
func StartS3(t testing.TB) (*Server, error) {
	t.Helper()
	s, err := prepare(t, "seaweedfs")
	if err != nil {
		return nil, err
	}
	const actions = `"actions": ["Admin", "Read", "List", "Write"]`
	identities := fmt.Sprintf(`{"identities": [{"name": "anonymous", %s}, {"name": %[2]q, "credentials": [{"accessKey": %[2]q, "secretKey": %q}], %[1]s}]}`, actions, User, Password)
	if err := os.WriteFile(filepath.Join(s.Dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return nil, err
	}
	ports, err := freeport.Find(8)
	if err != nil {
		return nil, err
	}
	arguments := []string{"-logtostderr", "server", "-dir=" + s.Dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=512", "-volume.max=32", "-volume.minFreeSpace=0", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
		"-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"}
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		arguments = append(arguments, "-"+service+".port="+ports[2*i], "-"+service+".port.grpc="+ports[2*i+1])
		s.litter = append(s.litter, "/tmp/seaweedfs-"+service+"-grpc-"+ports[2*i+1]+".sock")
	}
	s.Address = "127.0.0.1:" + ports[0]
	s.signal = syscall.SIGKILL
	s.command = func() *exec.Cmd {
		command := exec.Command(s.Program("weed"), arguments...)
		command.Env = []string{"HOME=" + s.Dir, "TMPDIR=" + s.Dir}
		command.SysProcAttr = attributes(false)
		return command
	}
	s.ready = func(ctx context.Context) error {
		_, _ = s.Request(ctx, http.MethodPut, "", nil) // it fails once the bucket exists
		_, err := s.Request(ctx, http.MethodPut, "/ready", make([]byte, 4096))
		return err
	}
	return s, s.Start()
}

// Request makes a request of an S3 server; path follows the bucket's name.
func (s *Server) Request(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.Address+"/"+Bucket+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

// Start starts a stopped server again, and waits until it answers.
func (s *Server) Start() error {
	log, err := os.Create(filepath.Join(s.Dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := s.command()
	exited := make(chan struct{})
	process.Dir = s.Dir
	process.Stdout = log
	process.Stderr = log
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	started := make(chan error)
	go func() {
		// The server ends with the thread that started it, so nothing else may take that thread and end it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- process.Start()
		_ = process.Wait()
		cancel()
		close(exited)
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process = process
	s.exited = exited
	for err = s.ready(ctx); err != nil; err = s.ready(ctx) {
		if ctx.Err() != nil {
			s.Stop()
			text, _ := os.ReadFile(log.Name())
			return fmt.Errorf("the server did not start: %w\n%s", err, text)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return nil
}

// Stop ends the server abruptly, and keeps its data.
func (s *Server) Stop() {
	_ = s.process.Process.Signal(s.signal) // it may be stopped already
	<-s.exited
}

// Close ends the server and removes its data.
func (s *Server) Close() {
	s.Stop()
	for _, path := range append(s.litter, s.Dir) {
		_ = os.RemoveAll(path)
	}
}
