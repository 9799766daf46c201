package server

import (
	"fmt"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAServerThatStartsAgainKeepsItsAddresses(t *testing.T) {
	settings := &config.Server{Listen: "127.0.0.1:0", AdminListen: "127.0.0.1:0"}
	first, err := openPorts(settings, nil)
	testenv.Must(t, err)
	first.release()
	second, err := openPorts(settings, first)
	testenv.Must(t, err)
	defer second.release()
	testenv.Same(t, second[mainPort].url(), first[mainPort].url())
	testenv.Same(t, second[adminPort].url(), first[adminPort].url())

	settings.AdminListen = second[adminPort].address
	_, err = openPorts(settings, nil)
	testenv.Contains(t, fmt.Sprint(err), "choose another address for admin_listen")
}

func TestAPortThatIsNotPermittedNamesTheRemedies(t *testing.T) {
	denied := &net.OpError{Op: "listen", Err: os.NewSyscallError("bind", syscall.EACCES)}
	testenv.Contains(t, listenAdvice(mainPort, true, denied), "sudo setcap cap_net_bind_service=+ep ", "systemd")
}
