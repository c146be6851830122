package providertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/freeport"
	"github.com/starprov/starprov/internal/testenv/need"
)

const readyTimeout = 5 * time.Minute

// Service is a server on loopback.
type Service struct {
	URL string
	// Token is what Kubernetes accepts from an administrator.
	Token string

	dir    string
	client *http.Client
	stops  []func()
}

// Close ends the service's processes.
func (s *Service) Close() {
	for _, stop := range s.stops {
		stop()
	}
}

// Request returns the body of an answer, which is an error unless its status is a success.
func (s *Service) Request(method, path, form string) (string, error) {
	return s.request("ec2", method, path, form)
}

// MakeBucket makes an S3 bucket in moto.
func (s *Service) MakeBucket(name string) error {
	_, err := s.request("s3", http.MethodPut, "/"+name, "")
	return err
}

func (s *Service) request(awsService, method, path, form string) (string, error) {
	request, err := http.NewRequest(method, s.URL+path, strings.NewReader(form))
	if err != nil {
		return "", err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "Bearer "+s.Token)
	if s.Token == "" {
		// moto takes the service and the region from here, and checks no signature.
		request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/"+awsService+"/aws4_request")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = errors.New(response.Status)
	}
	return string(body), err
}

// start runs a program of the service, and waits until a path answers, if one is given.
func (s *Service) start(program, readyPath string, args ...string) error {
	log, err := os.Create(filepath.Join(s.dir, filepath.Base(program)+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.Env = []string{"HOME=" + s.dir}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	s.stops = append(s.stops, func() {
		_ = cmd.Process.Kill()
		<-exited
	})
	for deadline := time.After(readyTimeout); readyPath != ""; {
		_, err := s.Request(http.MethodGet, readyPath, "")
		if err == nil {
			break
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start: %w\n%s", program, err, output)
	}
	return nil
}

// StartMoto starts a mock of AWS, with its log in dir. Close it also after an error.
func StartMoto(t testing.TB, dir string) (*Service, error) {
	t.Helper()
	need.Sandbox(t) // so that no mistake in a test can reach a real account
	moto := need.Tool(t, "moto/bin/moto_server")
	s := &Service{dir: dir, client: &http.Client{Timeout: time.Minute}}
	ports, err := freeport.Find(1)
	if err != nil {
		return s, err
	}
	s.URL = "http://127.0.0.1:" + ports[0]
	return s, s.start(moto, "/moto-api/", "-H", "127.0.0.1", "-p", ports[0])
}

// AWSEnv returns the settings that send all of the AWS provider's requests to moto.
func (s *Service) AWSEnv() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
		"CHECKPOINT_DISABLE=1",
	}
}

// StartKubernetes starts an API server, whose certificate is dir/apiserver.crt. Close it also after
// an error.
func StartKubernetes(t testing.TB, dir string) (*Service, error) {
	t.Helper()
	bin := need.Tool(t, "kubernetes/bin")
	insecure := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	s := &Service{dir: dir, Token: rand.Text(), client: &http.Client{Timeout: time.Minute, Transport: insecure}}
	ports, err := freeport.Find(3)
	if err := errors.Join(err, s.writeCredentials()); err != nil {
		return s, err
	}
	s.URL = "https://127.0.0.1:" + ports[0]
	etcd := "http://127.0.0.1:" + ports[1]
	peer := "http://127.0.0.1:" + ports[2]
	if err := s.start(bin+"/etcd", "", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer); err != nil {
		return s, err
	}
	return s, s.start(bin+"/kube-apiserver", "/api/v1/namespaces/default", "--etcd-servers="+etcd, "--cert-dir=.",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+ports[0], "--endpoint-reconciler-type=none",
		"--service-account-issuer="+s.URL, "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--token-auth-file=tokens.csv")
}

func (s *Service) writeCredentials() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return errors.Join(err,
		os.WriteFile(filepath.Join(s.dir, "accounts.key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600),
		os.WriteFile(filepath.Join(s.dir, "tokens.csv"), []byte(s.Token+",admin,1,system:masters\n"), 0o600))
}
