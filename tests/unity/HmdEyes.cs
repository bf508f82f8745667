// Signatures alone, so that the link and the docs compile without hmd-eyes and the libraries that it brings.
using System;
using System.Collections.Generic;
using UnityEngine;

namespace PupilLabs
{
    public abstract class CalibrationTargets : ScriptableObject
    {
        public abstract int GetTargetCount();
        public abstract Vector3 GetLocalTargetPosAt(int idx);
    }

    public abstract class RequestController : MonoBehaviour
    {
        public abstract event Action OnDisconnecting;
        public abstract bool IsConnected { get; }
        public abstract string IP { get; }
        public abstract int PORT { get; }
        public abstract string GetSubConnectionString();
        public abstract void Send(Dictionary<string, object> dictionary);
        public abstract void StartPlugin(string name, Dictionary<string, object> args = null);
    }

    public abstract class SubscriptionsController : MonoBehaviour
    {
        public delegate void ReceiveDataDelegate(string topic, Dictionary<string, object> dictionary, byte[] thirdFrame = null);
        public RequestController requestCtrl;
        public abstract void SubscribeTo(string topic, ReceiveDataDelegate subscriberHandler);
    }

    public abstract class RecordingController : MonoBehaviour
    {
        public abstract void StartRecording();
        public abstract void StopRecording();
    }

    public class Publisher
    {
        public Publisher(RequestController requestController) { }
        public void Send(string topic, Dictionary<string, object> data, byte[] thirdFrame = null) { }
        public void Destroy() { }
    }
}

namespace MessagePack
{
    public static class MessagePackSerializer { public static T Deserialize<T>(byte[] bytes) => default(T); }
}

namespace NetMQ
{
    public class NetMQFrame { public string ConvertToString() => ""; public byte[] ToByteArray() => null; }
    public class NetMQMessage : List<NetMQFrame> { }
}

namespace NetMQ.Sockets
{
    public class SubscriberSocket
    {
        public SubscriberSocket(string connectionString) { }
        public void Subscribe(string topic) { }
        public bool TryReceiveMultipartMessage(ref NetMQMessage message) => false;
        public void Close() { }
    }

    public class RequestSocket
    {
        public RequestSocket(string connectionString) { }
        public bool TrySendFrame(string message) => false;
        public bool TryReceiveFrameString(out string frameString) { frameString = null; return false; }
        public void Close() { }
    }
}
