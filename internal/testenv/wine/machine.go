//go:build linux

// Package wine runs Windows programs in tests, among them the Windows build of PowerShell 7, which
// answers to the names pwsh and powershell.
//
// Each [Machine] has its own drive C, registry and processes. It is no sandbox: its drive Z is this
// machine's root.
package wine

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/need"
)

const (
	// User is the account that runs every process.
	User = "Administrator"
	// bootTime is generous, so that a loaded machine does not fail a test.
	bootTime = 3 * time.Minute
)

// Machine is one installation of Wine.
type Machine struct {
	// C, Home and Temp are the drive, the profile and the folder for temporary files, as Linux sees them.
	C, Home, Temp string

	prefix      string
	password    string
	environment []string

	mu      sync.Mutex
	agent   *exec.Cmd
	address string
	client  *ssh.Client
}

// New installs a machine in dir, which it makes. Its processes get environment, as NAME=value.
func New(dir string, environment ...string) (*Machine, error) {
	if output, err := exec.Command("cp", "-a", tool("template"), dir).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("copying Wine, which .ci/test installs: %w: %s", err, output)
	}
	m := &Machine{prefix: dir, C: filepath.Join(dir, "drive_c"), password: rand.Text()}
	m.Home = filepath.Join(m.C, "users", User)
	m.Temp = filepath.Join(m.Home, "Temp")
	m.environment = append([]string{
		"WINEPREFIX=" + dir, "HOME=" + dir, "TMPDIR=" + dir, "USER=" + User, "PATH=/usr/bin:/bin", "LANG=C.UTF-8", "WINEDEBUG=-all",
		"WINEPATH=" + Path(tool("conda/powershell")), "WINEDLLOVERRIDES=mshtml,winemenubuilder.exe=;powershell.exe,shutdown.exe,icacls.exe=n",
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
		// These spare the CPU that .NET spends to speed up a long life.
		"DOTNET_EnableDiagnostics=0", "DOTNET_TieredPGO=0", "DOTNET_TC_CallCounting=0", "DOTNET_EnableWriteXorExecute=0",
		"DOTNET_gcConcurrent=0", "DOTNET_ThreadPool_UnfairSemaphoreSpinLimit=0",
	}, environment...)
	agent, err := buildAgent()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"agent.exe", "shutdown.exe", "icacls.exe", "sleep.exe"} {
		name = filepath.Join(m.C, "windows/system32", name)
		_ = os.Remove(name) // a link to Wine's own, if any
		if err := os.WriteFile(name, agent, 0o755); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// Need skips a test unless a machine can run.
func Need(t testing.TB) {
	t.Helper()
	need.Sandbox(t)
	need.Program(t, "wine")
	need.Tool(t, "wine/template")
}

// Start returns a machine that runs for the length of a test.
func Start(t testing.TB, environment ...string) *Machine {
	t.Helper()
	Need(t)
	m, err := New(filepath.Join(t.TempDir(), "wine"), environment...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Halt)
	if err := m.Boot(); err != nil {
		t.Fatal(err)
	}
	return m
}

var buildAgent = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "wine-agent")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	exe := filepath.Join(dir, "agent.exe")
	if err := Build(exe, "internal/testenv/wine/agent"); err != nil {
		return nil, err
	}
	return os.ReadFile(exe)
})

func tool(name string) string { return need.ToolPath("wine/" + name) }

// Path returns the name that Windows programs have for an absolute path on this machine.
func Path(name string) string { return "Z:" + strings.ReplaceAll(name, "/", `\`) }

func (m *Machine) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env, command.Dir = m.environment, m.C
	return command
}

// Boot starts a machine that is not running.
func (m *Machine) Boot() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	log, err := os.Create(filepath.Join(m.prefix, "boot.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	agent := m.command("wine", `C:\windows\system32\agent.exe`, m.password)
	agent.Stderr = log
	_, stdinErr := agent.StdinPipe() // the agent ends when this process does
	stdout, stdoutErr := agent.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr, agent.Start()); err != nil {
		return err
	}
	m.agent = agent
	defer time.AfterFunc(bootTime, func() { stdout.Close() }).Stop()
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("booting Wine: %w\n%s", err, said)
	}
	m.address = strings.TrimSpace(address)
	m.client, err = m.login("direct")
	return err
}

// Halt ends all of a machine's processes. Its files and its registry stay.
func (m *Machine) Halt() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.agent == nil {
		return
	}
	// These fail if the machine has ended by itself.
	_ = m.command("wineserver", "--kill").Run()
	_ = m.command("wineserver", "--wait").Run()
	_ = m.agent.Process.Kill()
	_ = m.agent.Wait()
	if m.client != nil {
		m.client.Close()
	}
	m.agent, m.client = nil, nil
}

// Shell is a default shell of OpenSSH for Windows, and the name to log in with for it.
type Shell string

// The shells. OpenSSH 7.7, which Windows Server 2019 has, does not escape the quotes in a command.
const (
	Cmd          Shell = "cmd"
	PowerShell   Shell = "powershell"
	PowerShell77 Shell = "powershell-7.7"
)

// SSH logs in to a server that starts commands as OpenSSH for Windows does.
func (m *Machine) SSH(shell Shell) (*ssh.Client, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.login(shell)
}

func (m *Machine) login(shell Shell) (*ssh.Client, error) {
	return ssh.Dial("tcp", m.address, &ssh.ClientConfig{
		User: string(shell), Auth: []ssh.AuthMethod{ssh.Password(m.password)}, HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
}

// Process is a process to run.
type Process struct {
	// Line is the command line, which no shell reads.
	Line string
	// Dir is a Windows path; the profile if empty.
	Dir string
	// Env is added to the environment, as NAME=value.
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs p until its outputs have ended, and returns its status. When ctx ends, or Run returns,
// so does all that p has started.
func (m *Machine) Run(ctx context.Context, p Process) (int, error) {
	m.mu.Lock()
	client := m.client
	m.mu.Unlock()
	if client == nil {
		return 0, errors.New("the machine is not running")
	}
	session, err := client.NewSession()
	if err != nil {
		return 0, err
	}
	defer session.Close()
	for _, pair := range append([]string{"CD=" + cmp.Or(p.Dir, `C:\users\`+User)}, p.Env...) {
		name, value, _ := strings.Cut(pair, "=")
		if err := session.Setenv(name, value); err != nil {
			return 0, err
		}
	}
	session.Stdout, session.Stderr = p.Stdout, p.Stderr
	stdin, err := session.StdinPipe()
	if err := cmp.Or(err, session.Start(p.Line)); err != nil {
		return 0, err
	}
	go func() {
		defer stdin.Close()
		if p.Stdin != nil {
			_, _ = io.Copy(stdin, p.Stdin) // the process may stop reading at any time
		}
	}()
	defer context.AfterFunc(ctx, func() { _ = session.Signal(ssh.SIGKILL) })()
	err = session.Wait()
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return int(int32(exit.ExitStatus())), nil
	}
	return 0, err
}
