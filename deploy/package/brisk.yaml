# brisk init - prints every setting. After a change: systemctl reload brisk
# For another folder, add ReadWritePaths= with: systemctl edit brisk
data: /var/lib/brisk
# It serves only this machine, on 127.0.0.1:8080. For HTTPS under a public name, set that and restart it:
#domain: brisk.shop.example
