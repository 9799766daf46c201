//go:build unix

package servers

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"golang.org/x/sync/errgroup"
)

// messageCap is a policy like those of managed brokers: it refuses a topic whose messages may be over 2 MiB.
const messageCap = `
	import org.apache.kafka.common.errors.PolicyViolationException;

	public class MessageCap implements org.apache.kafka.server.policy.CreateTopicPolicy {
		public void validate(RequestMetadata topic) {
			if (Long.parseLong(topic.configs().getOrDefault("max.message.bytes", "0")) > 2 << 20) {
				throw new PolicyViolationException("max.message.bytes is past the limit");
			}
		}
		public void configure(java.util.Map<String, ?> settings) {}
		public void close() {}
	}`

// CapsMessages reports whether KafkaCluster's brokers cap messages, which takes a Java compiler.
func CapsMessages() bool {
	_, err := exec.LookPath(Program("javac"))
	return err == nil
}

// KafkaCluster starts three brokers, whose ids are their indexes. They allow unclean leader elections by default.
func KafkaCluster() (brokers []*Server, err error) {
	var controllers, voters []string
	for id := 0; id < 3 && err == nil; id++ {
		var broker *Server
		broker, err = newServer("kafka")
		brokers = append(brokers, broker)
		controllers = append(controllers, "127.0.0.1:"+freePort())
		voters = append(voters, fmt.Sprint(id, "@", controllers[id]))
	}
	if err == nil {
		// None is ready until two of them run.
		var starting errgroup.Group
		for id, broker := range brokers {
			starting.Go(func() error { return broker.startInCluster(id, controllers[id], strings.Join(voters, ",")) })
		}
		err = starting.Wait()
	}
	if err == nil {
		return brokers, nil
	}
	for _, broker := range brokers {
		err = errors.Join(err, broker.Close())
	}
	return nil, err
}

func (s *Server) startInCluster(id int, controller, voters string) error {
	config := fmt.Sprintf(`
		process.roles=broker,controller
		node.id=%d
		controller.quorum.voters=%s
		controller.listener.names=CONTROLLER
		listeners=PLAINTEXT://%s,CONTROLLER://%s
		log.dirs=%s/data
		default.replication.factor=3
		min.insync.replicas=2
		unclean.leader.election.enable=true
		num.partitions=3
		offsets.topic.num.partitions=3
		group.initial.rebalance.delay.ms=0
		log.cleaner.dedupe.buffer.size=8388608
		`, id, voters, s.Address, controller, s.folder)
	if CapsMessages() {
		config += "create.topic.policy.class.name=MessageCap"
		if err := s.write("MessageCap.java", messageCap); err != nil {
			return err
		}
		compile := exec.Command(Program("javac"), "-proc:none", "-cp", installed("kafka", "*"),
			s.file("MessageCap.java"))
		if err := run(compile); err != nil {
			return err
		}
	}
	if err := s.write("config", config); err != nil {
		return err
	}
	if err := s.formatKafka(); err != nil {
		return err
	}
	s.runAsKafka()
	return s.Start()
}
