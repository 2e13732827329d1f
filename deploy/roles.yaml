# The instance profiles that cluster.yaml names, as a CloudFormation template. See docs/cluster.md.
AWSTemplateFormatVersion: "2010-09-09"
Description: Roles for the nodes of an adpipe cluster

Parameters:
  Bucket:
    Type: String
    Description: Holds the store, the tables and the weights
  CatalogBucket:
    Type: String
    Description: Holds the videos, and is only read. It may be the same bucket

Resources:
  Buckets:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["s3:ListBucket"]
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
              - Fn::Sub: arn:${AWS::Partition}:s3:::${CatalogBucket}
          - Effect: Allow
            Action: ["s3:GetObject"]
            Resource:
              Fn::Sub: arn:${AWS::Partition}:s3:::${CatalogBucket}/*
          - Effect: Allow
            Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
            Resource:
              Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}
      ManagedPolicyArns: [{Ref: Buckets}]

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}
      ManagedPolicyArns: [{Ref: Buckets}]
      Policies:
        - PolicyName: autoscaler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["ec2:DescribeInstances", "ec2:RunInstances"]
                Resource: "*"
              - Sid: TagAtLaunch
                Effect: Allow
                Action: ["ec2:CreateTags"]
                Resource: "*"
                Condition:
                  StringEquals: {"ec2:CreateAction": RunInstances}
              - Sid: OnlyThisCluster # by cluster.yaml's cluster_name
                Effect: Allow
                Action: ["ec2:CreateTags", "ec2:TerminateInstances"]
                Resource: "*"
                Condition:
                  StringEquals: {"ec2:ResourceTag/ray-cluster-name": adpipe}
              - Effect: Allow
                Action: ["iam:PassRole"]
                Resource:
                  Fn::GetAtt: [WorkerRole, Arn]
              - Sid: FindTheMachineImage
                Effect: Allow
                Action: ["ssm:GetParameters"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:ssm:*::parameter/aws/service/deeplearning/ami/*
              - Sid: AnAccountsFirstSpotInstance
                Effect: Allow
                Action: ["iam:CreateServiceLinkedRole"]
                Resource: "*"
                Condition:
                  StringEquals: {"iam:AWSServiceName": spot.amazonaws.com}

  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: adpipe-worker, Roles: [{Ref: WorkerRole}]}

  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: adpipe-head, Roles: [{Ref: HeadRole}]}
