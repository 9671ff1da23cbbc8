apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Secret
metadata: {name: payments, namespace: shop}
stringData: {apiKey: unused}
---
# It serves on one port, and is probed on another.
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: shop}
spec:
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: storefront
          image: registry.example/tools:1
          command: [busybox, httpd, -f, -p, "8080"]
          ports:
            - containerPort: 8080
          livenessProbe:
            tcpSocket: {port: 8081}
            periodSeconds: 2
---
# The Secret spells the key differently.
apiVersion: apps/v1
kind: Deployment
metadata: {name: billing, namespace: shop}
spec:
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: billing
          image: registry.example/tools:1
          command: [sleep, infinity]
          env:
            - name: API_KEY
              valueFrom:
                secretKeyRef: {name: payments, key: api-key}
---
# Its migration fails, and the reason is not the last line.
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalogue, namespace: shop}
spec:
  selector:
    matchLabels: {app: catalogue}
  template:
    metadata:
      labels: {app: catalogue}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: catalogue
          image: registry.example/tools:1
          command: [sleep, infinity]
      initContainers:
        - name: migrate
          image: registry.example/tools:1
          command: [sh, -c]
          args:
            - |
              echo 'applying 0007_discounts'
              echo 'ERROR: column price does not exist'
              echo 'rolled back'
              exit 3
---
# A real Go client asks the real DNS for a Service that nobody made.
apiVersion: apps/v1
kind: Deployment
metadata: {name: mailer, namespace: shop}
spec:
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: mailer
          image: registry.example/tools:1
          command: [kubectl, --server=http://outbox.shop.svc.cluster.local:8025, get, --raw=/messages]
---
# It outgrows its memory limit.
apiVersion: apps/v1
kind: Deployment
metadata: {name: thumbnails, namespace: shop}
spec:
  selector:
    matchLabels: {app: thumbnails}
  template:
    metadata:
      labels: {app: thumbnails}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: thumbnails
          image: registry.example/tools:1
          command: [sh, -c, sleep 2; exec tail /dev/zero]
          resources:
            limits: {memory: 48Mi}
---
# The registry answers, and has no such tag.
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: search
          image: localhost:5000/search:2.l
---
# Its init container never fails, and waits for ever for a Service that nobody made.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: checkout
          image: registry.example/tools:1
          command: [sleep, infinity]
      initContainers:
        - name: await-ledger
          image: registry.example/tools:1
          command: [sh, -c]
          args:
            - until busybox nslookup ledger.shop.svc.cluster.local; do echo 'waiting for ledger'; sleep 5; done
---
# The image has no such program.
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: shop}
spec:
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: reports
          image: registry.example/tools:1
          command: [render-reports, --daily]
