# brisk init - prints every setting. After a change: systemctl reload brisk
# For another folder, add ReadWritePaths= with: systemctl edit brisk
data: /var/lib/brisk
listen: 127.0.0.1:8080
