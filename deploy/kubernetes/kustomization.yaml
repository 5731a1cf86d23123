# kubectl apply -k deploy/kubernetes. docs/guides/install.md has the steps around it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - broker.yaml
  - server.yaml
  - workers.yaml
images:
  # Set newName to where you pushed the image of deploy/Dockerfile. Server and workers must run
  # the same build.
  - name: dwarfcov
    newTag: 0.1.0
